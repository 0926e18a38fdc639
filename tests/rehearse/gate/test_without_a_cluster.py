"""What the gate decides from manifests and findings alone."""

import copy
from dataclasses import replace

import pytest

from harness.errors import HarnessError
from harness.findings import SYNC, Finding
from harness.kube.objects import Ref
from harness.rehearse import failing, kinds
from harness.rehearse.accepted import ANNOTATION, annotated
from harness.rehearse.findings import Report
from harness.rehearse.gate.change import Change
from harness.rehearse.gate.comparison import compare
from harness.rehearse.gate.coverage import Coverage
from harness.rehearse.gate.tenants import among
from harness.rehearse.inputs import newer
from harness.rehearse.inputs.sources import Reader, Source
from harness.rehearse.plan import parse_plan
from harness.rehearse.run import rehearse
from harness.verdict import Verdict
from tests.rehearse.manifests import Scene, apart, obj, write
from tests.rehearse.stand_ins.resources import played, pods, resource

WEB = "shop/Deployment/web"


def shop(nodes=0):
    return Scene("shop", nodes)


def custom(version, kind, **spec):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": "x", "namespace": "shop"}, "spec": spec}


def release(**spec):
    return custom("helm.toolkit.fluxcd.io/v2", "HelmRelease", valuesFrom=[{"name": "values"}], **spec)


def definition(group, kind):
    spec = {"group": group, "names": {"kind": kind}}
    return obj("CustomResourceDefinition", f"{kind.lower()}s.{group}", spec=spec)


def rollout(canary=None, **spec):
    return resource("Rollout", "cart", "shop", strategy={"canary": canary or {}}, **spec or pods("cart"))


@pytest.fixture
def bundle(tmp_path):
    def read(*groups):
        path = write(tmp_path / f"{len(list(tmp_path.iterdir()))}.yaml", *groups)
        return Reader().bundle([Source(str(path))], Report())

    return read


def found(kind=kinds.UNSCHEDULABLE, name=WEB, **figures):
    return Finding(kind, name, "Cause.", step="--drain all", figures=figures)


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([], [obj("Role", "reader", "shop")], Verdict.PASSED),
        ([obj("ConfigMap", "a", "shop")], [obj("ConfigMap", "a", "shop", data={"k": "v"})], Verdict.PASSED),
        ([release()], [release(), custom("monitoring.coreos.com/v1", "ServiceMonitor")], Verdict.PASSED),
        ([release()], [release()], Verdict.PASSED),
        ([release()], [release(values={"replicas": 9})], Verdict.INCONCLUSIVE),
        ([release()], [obj("Role", "reader", "shop")], Verdict.INCONCLUSIVE),
        ([release()], [release(), obj("ConfigMap", "values", "shop")], Verdict.INCONCLUSIVE),
        ([], [custom("fleet.example.com/v1", "WorkerSet", replicas=2)], Verdict.INCONCLUSIVE),
        ([definition("argoproj.io", "Rollout")], [], Verdict.INCONCLUSIVE),
        ([definition("monitoring.coreos.com", "ServiceMonitor")], [], Verdict.PASSED),
        ([], [definition("argoproj.io", "Rollout")], Verdict.PASSED),
    ],
)
def test_a_change_with_nothing_to_play_starts_no_control_plane(tmp_path, before, after, verdict):
    web = shop().deployment("web", 2)
    base, head = write(tmp_path / "base.yaml", web, before), write(tmp_path / "head.yaml", web, after)
    report = rehearse(parse_plan([str(head), "--base", str(base), "--drain", "all"]))
    assert (report.verdict, report.kubernetes, report.steps) == (verdict, "", [])
    assert report.covered if verdict is Verdict.PASSED else report.not_covered


@pytest.mark.parametrize("values", [None, "replicas: 9"])
def test_values_of_an_unrendered_release_are_untested(tmp_path, values):
    for side, text in (("base", "replicas: 1"), ("head", values)):
        (tmp_path / side).mkdir()
        write(tmp_path / side / "release.yaml", [release()])
        if text:
            (tmp_path / side / "prod.yaml").write_text(text)
    report = rehearse(parse_plan([str(tmp_path / "head"), "--base", str(tmp_path / "base")]))
    assert "prod.yaml" in report.unsettled


@pytest.mark.parametrize(
    ("added", "tested"),
    [
        (shop().deployment("api", 2).objects, True),
        (shop().budget("web", "web", minAvailable=1).objects, True),
        (shop().budget("db", "db", minAvailable=1).objects, False),
        ([obj("Namespace", "new")], False),
        (Scene("elsewhere", 0).quota("compute", {"pods": "1"}).objects, False),
    ],
)
def test_only_what_bears_on_a_workload_makes_up_for_a_release(bundle, added, tested):
    web, report = shop().deployment("web", 2), Report()
    change = Change(bundle(web), bundle(web, [release()], added))
    assert (Coverage(change, None, (), report).describe(report) is None) is tested
    assert "shop/HelmRelease/x" in " ".join(report.not_covered)


def database(replicas=2, pod=None, **spec):
    template = {"spec": {"containers": [{"name": "db", "image": "db"}], **(pod or {})}}
    return [custom("apps/v1", "StatefulSet", replicas=replicas, template=template, **spec)]


def whole_pod(cpu):
    return {"resources": {"requests": {"cpu": cpu}}}


BY_CLASS = {"matchExpressions": [{"scopeName": "VolumeAttributesClass", "operator": "Exists"}]}


@pytest.mark.parametrize(
    ("before", "after", "tested"),
    [
        (database(pod=whole_pod("1")), database(pod=whole_pod("900")), False),
        (database(), database(pod={"schedulingGroup": {"podGroupName": "gang"}}), False),
        (database(), database(updateStrategy={"rollingUpdate": {"maxUnavailable": 2}}), False),
        (database(), database(updateStrategy={"type": "Recreate"}), False),
        ([], [custom("v1", "ResourceQuota", hard={"requests.storage": "0"}, scopeSelector=BY_CLASS)], False),
        (database(pod=whole_pod("1")), database(3, pod=whole_pod("900")), True),
        ([], database(pod=whole_pod("1")), True),
    ],
)
def test_a_change_only_to_what_an_older_kubernetes_leaves_out_is_untested(bundle, before, after, tested):
    web, report = shop().deployment("web", 2), Report()
    change = Change(bundle(web, before), bundle(web, after))
    for manifest in change.head.built_in:
        newer.note_dropped(manifest, {}, report)
    newer.convert([copy.deepcopy(change.head)], [], 32, report)

    assert (Coverage(change, None, (), report).describe(report) is None) is tested
    assert report.change_has_gaps


@pytest.mark.parametrize("live", [False, True])
def test_a_later_field_that_only_a_running_pod_feels_is_a_gap_when_live(bundle, live):
    report = Report(live=live)
    mounting = database(pod={"volumes": [{"name": "model", "image": {"reference": "model"}}]})

    newer.convert([bundle(mounting)], [], 34, report)

    assert list(report.skipped) == ["an image volume of shop/StatefulSet/x"] * live
    assert any("decides nothing" in each for each in report.assumptions) is not live


@pytest.mark.parametrize(
    ("old", "new", "fails"),
    [
        (found(pods=2), found(pods=2), False),
        (found(pods=2), found(pods=1), False),
        (found(pods=2), found(pods=3), True),
        (found(pods=1, cpu=3), found(pods=1, cpu=30), True),
        (found(pods=1), found(pods=1, pods_at_rest=1), True),
        (found(pods=2), found(kinds.PREEMPTED, pods=1), True),
        (found(pods=2), found(name="shop/Deployment/api", pods=1), True),
    ],
)
def test_only_what_is_new_or_worse_fails(bundle, old, new, fails):
    state, report = bundle(shop().deployment("web", 2)), Report(findings=[new])
    compare(report, Report(findings=[old]), Change(state, state), set())
    assert (len(report.findings), len(report.existing)) == (fails, not fails)
    assert len(report.fixed) == (old.key != new.key)


def test_a_renamed_workload_keeps_its_finding_and_another_program_does_not_inherit_it(bundle):
    other = {"containers": [{"name": "main", "image": "example.invalid/other:1"}]}
    for pod, fails in ((None, False), (other, True)):
        change = Change(bundle(shop().deployment("web", 2)), bundle(shop().deployment("web-v2", 2, pod=pod)))
        report = Report(findings=[found(name=f"{WEB}-v2", pods=1)])
        compare(report, Report(findings=[found(pods=1)]), change, set())
        assert bool(report.findings) is bool(report.fixed) is fails


def test_an_outage_is_blamed_on_a_change_only_if_it_exposes_the_workload(bundle):
    bare, guarded = (
        shop().deployment("web", 2),
        shop().deployment("web", 2).budget("b", "web", minAvailable=1),
    )
    for base, fails in ((bare, False), (guarded, True)):
        report = Report(findings=[found(kinds.OUTAGE, disruptions=1)])
        compare(report, Report(), Change(bundle(base), bundle(bare)), set())
        assert bool(report.findings) is fails


@pytest.mark.parametrize(
    ("words", "failed"),
    [
        ("new", {"preempted"}),
        ("any", {"preempted", "pod-lost"}),
        ("warnings", {"preempted", "outage"}),
        ("any,pod-lost", {"pod-lost"}),
        ("none", set()),
    ],
)
def test_fail_on(words, failed):
    report = Report(
        [found(kinds.PREEMPTED)], warnings=[found(kinds.OUTAGE)], existing=[found(kinds.POD_LOST)]
    )
    failing.widen(report, failing.parse_fail_on(words))
    failing.narrow(report, failing.parse_fail_on(words))
    assert {each.kind for each in report.findings} == failed
    assert len([*report.findings, *report.warnings, *report.existing]) == 3


@pytest.mark.parametrize("words", ["outages", "", "none,any"])
def test_a_misspelt_fail_on_is_refused(words):
    with pytest.raises(HarnessError, match="--fail-on"):
        parse_plan(["k8s", "--fail-on", words])


@pytest.mark.parametrize(("cpu", "pods"), [("0.1", 3), ("200m", 1)])
def test_live_pods_stay_only_if_the_repository_would_make_the_same(bundle, cpu, pods):
    live = shop(2).deployment("web", 2).running("web", [1, 2]).deployment("other", 1).running("other", [1])
    start = among(bundle(live), bundle(shop().deployment("web", cpu=cpu)))
    assert len(start.of("Pod")) == pods
    (web,) = (each for each in start.built_in if each.ref == Ref("shop", "Deployment", "web"))
    assert (web.spec["replicas"], web.spec["template"]["spec"]["containers"][0]["resources"]) == (
        2,
        {"requests": {"cpu": cpu}},
    )


@pytest.mark.parametrize(("name", "renamed"), [("web", True), ("api", False)])
def test_a_workload_in_another_namespace_is_the_same_only_under_the_same_name(bundle, name, renamed):
    change = Change(bundle(shop().deployment("web", 2)), bundle(Scene("other", 0).deployment(name, 2)))
    assert bool(change.renames) is renamed


@pytest.mark.parametrize("name", ["web.jsonnet", "web.yaml.j2", "web.cue", "helmfile.yaml"])
@pytest.mark.parametrize("text", [None, "replicas: 9"])
def test_a_template_that_is_not_rendered_is_untested(tmp_path, name, text):
    for side, content in (("base", "replicas: 1"), ("head", text)):
        (tmp_path / side).mkdir()
        write(tmp_path / side / "api.yaml", shop().deployment("api", 2))
        if content:
            (tmp_path / side / name).write_text(content)
    report = rehearse(parse_plan([str(tmp_path / "head"), "--base", str(tmp_path / "base")]))
    assert name in report.unsettled


REPELLED = {"antiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {}}}
SCALED = resource("ScaledObject", "rendered", "shop", scaleTargetRef={"name": "rendered"})


@pytest.mark.parametrize(
    ("before", "after", "verdict", "has_gaps"),
    [
        ([rollout()], [rollout(**pods("cart", "2"))], None, False),
        ([rollout()], [], None, False),
        ([rollout()], [rollout({"steps": [{"pause": {}}]})], None, True),
        ([rollout()], [rollout(REPELLED, **pods("cart", "2"))], None, True),
        ([rollout()], [rollout(REPELLED)], "Rollout/cart", True),
        ([rollout()], [rollout(workloadRef={"kind": "Deployment", "name": "typo"})], "Rollout/cart", True),
        ([rollout()], [rollout({"steps": [{"pause": {}}]}), release()], "HelmRelease/x", True),
        ([], [SCALED], "ScaledObject/rendered", True),
    ],
)
def test_a_resource_is_tested_only_through_what_its_stand_in_makes(
    tmp_path, before, after, verdict, has_gaps
):
    web = shop().deployment("web", 2)
    base, head = write(tmp_path / "base.yaml", web, before), write(tmp_path / "head.yaml", web, after)
    inputs, report = played(head, "--base", base)
    untested = Coverage(Change(inputs.base.bundle, inputs.head), None, (), report).describe(report)
    assert verdict in str(untested) if verdict else untested is None
    assert report.change_has_gaps is has_gaps


@pytest.mark.parametrize(("step", "fails"), [(SYNC, True), ("--rollout all", False)])
def test_a_change_whose_own_rollout_sticks_is_not_excused(bundle, step, fails):
    state, stuck = bundle(shop().deployment("web", 2)), found(kinds.ROLLOUT_STUCK, pods=2)
    report = Report(findings=[replace(stuck, step=step)])
    compare(report, Report(findings=[replace(stuck, step="--rollout all")]), Change(state, state), set())
    assert bool(report.findings) is fails


@pytest.mark.parametrize(
    ("labels", "fails"), [({"tier": "back"}, True), ({"tier": "front", "v": "2"}, False)]
)
def test_a_label_that_kept_pods_apart_is_part_of_their_exposure(bundle, labels, fails):
    def web(more):
        rule = apart("web")
        next(iter(rule["affinity"]["podAntiAffinity"].values()))[0]["labelSelector"] = {
            "matchLabels": {"tier": "front"}
        }
        scene = shop().deployment("web", 2, pod=rule)
        scene.objects[-1]["spec"]["template"]["metadata"]["labels"] |= more
        return bundle(scene)

    report = Report(findings=[found(kinds.OUTAGE, disruptions=1)])
    compare(report, Report(), Change(web({"tier": "front"}), web(labels)), set())
    assert bool(report.findings) is fails


def test_a_custom_resource_can_accept_a_finding(bundle):
    cart = rollout()
    cart["metadata"]["annotations"] = {f"{ANNOTATION}outage": "nobody shops at night"}
    (acceptance,) = annotated(bundle([cart]))
    assert acceptance.covers(found(kinds.OUTAGE, "shop/Rollout/cart"))
