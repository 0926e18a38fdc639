"""Changes, played against their base. Many scenes share one rehearsal."""

import pytest

from harness.kube.objects import merged
from tests.rehearse.checks import assert_found, live, slow
from tests.rehearse.manifests import REQUIRED, Scene, apart, obj, priority_class, rolling, write

pytestmark = live

ONE_CPU = {"requests.cpu": "1"}
ENFORCE = "pod-security.kubernetes.io/enforce"


def plus(scene, *objects):
    scene.objects += objects
    return scene


def marked(scene, annotations):
    scene.objects[-1] = merged(scene.objects[-1], {"metadata": {"annotations": annotations}})
    return scene


def reselected(name):
    scene = Scene(name).deployment("other", 2)
    scene.objects[-1]["metadata"]["name"] = "web"
    return scene


def needy(name):
    pod = {"serviceAccountName": "robot", "volumes": [{"name": "c", "configMap": {"name": "settings"}}]}
    return Scene(name).deployment("web", 2, pod=pod)


def reading(name, kind, *others):
    source = {f"{kind}KeyRef": {"name": "settings", "key": "url"}}
    container = {"name": "main", "image": "app", "env": [{"name": "URL", "valueFrom": source}]}
    return plus(Scene(name).deployment("web", 2, pod={"containers": [container]}), *others)


def settings(namespace, *keys):
    return obj("ConfigMap", "settings", namespace, data=dict.fromkeys(keys, "x"))


def custom(version, kind, namespace):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": "settings", "namespace": namespace}}


def external(namespace):
    return custom("external-secrets.io/v1", "ExternalSecret", namespace)


def guarded(name, expression):
    webhook = {
        "name": "guard.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"name": "guard", "namespace": name}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
        "matchConditions": [{"name": "when", "expression": expression}],
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
        ],
    }
    scene = (
        Scene(name)
        .deployment("guard", 1)
        .add("Service", "guard", selector={"app": "guard"}, ports=[{"port": 443}])
    )
    return plus(scene, obj("ValidatingWebhookConfiguration", name, webhooks=[webhook]))


def without(scene, kind):
    scene.objects = [each for each in scene.objects if each["kind"] != kind]
    return scene


def released(scene):
    return plus(scene, custom("helm.toolkit.fluxcd.io/v2", "HelmRelease", scene.name))


OTHERS = "object.metadata.labels['app'] != 'guard'"

# The base, the change, and exactly what fails there.
CASES = [
    (
        Scene("renamed").quota("q", ONE_CPU).budget("b", "web", minAvailable=1).deployment("web", 2, "500m"),
        Scene("renamed")
        .quota("q", ONE_CPU)
        .budget("c", "web", minAvailable=1)
        .stateful_set("web", 2, "500m"),
        {},
    ),
    (
        marked(
            Scene("kept").quota("q", ONE_CPU).deployment("old", 2, "500m"),
            {"helm.sh/resource-policy": "keep"},
        ),
        Scene("kept").quota("q", ONE_CPU).deployment("new", 2, "500m"),
        {"create-refused Deployment/new": ["ResourceQuota q"]},
    ),
    (
        marked(Scene("hook").job("migrate"), {"argocd.argoproj.io/hook": "PreSync"}).pod("lone"),
        marked(Scene("hook").job("migrate", "200m"), {"argocd.argoproj.io/hook": "PreSync"}),
        {},
    ),
    (Scene("job").job("once"), Scene("job").job("once", "200m"), {"create-refused Job/once": ["immutable"]}),
    (
        Scene("selector").deployment("web", 2),
        reselected("selector"),
        {"create-refused Deployment/web": ["spec.selector", "immutable"]},
    ),
    (
        Scene("forced").deployment("web", 2),
        marked(reselected("forced"), {"argocd.argoproj.io/sync-options": "Force=true,Replace=true"}),
        {},
    ),
    (
        plus(
            Scene("class").deployment("web", 2, pod={"priorityClassName": "high"}), priority_class("high", 9)
        ),
        Scene("class").deployment("web", 2, pod={"priorityClassName": "high"}),
        {"create-refused Deployment/web": ["PriorityClass high does not exist"]},
    ),
    (
        plus(needy("needs"), obj("ServiceAccount", "robot", "needs"), obj("ConfigMap", "settings", "needs")),
        needy("needs"),
        {"create-refused Deployment/web": ["ServiceAccount robot"], "outage Deployment/web": ["ConfigMap"]},
    ),
    (
        plus(Scene("home").deployment("web", 2), obj("Namespace", "home")),
        Scene("home").deployment("web", 2),
        {"outage Deployment/web": ["Namespace home"]},
    ),
    (
        plus(
            Scene("relaxed").deployment("web", 2), obj("Namespace", "relaxed", labels={ENFORCE: "restricted"})
        ),
        plus(Scene("relaxed").deployment("web", 2), obj("Namespace", "relaxed")),
        {},
    ),
    (
        Scene("lowered").quota("q", ONE_CPU).deployment("web", 2, "500m"),
        Scene("lowered").quota("q", {"requests.cpu": "500m"}).deployment("web", 2, "500m"),
        {"create-refused Deployment/web": ["made anew"]},
    ),
    (
        Scene("unquoted").quota("q", ONE_CPU).deployment("web", 3, "500m"),
        Scene("unquoted").deployment("web", 3, "500m"),
        {},
    ),
    (Scene("old").deployment("web", 1, "3"), Scene("old").deployment("web-v2", 1, "3"), {}),
    (
        Scene("worse").deployment("web", 1, "3"),
        Scene("worse").deployment("web-v2", 1, "30"),
        {"unschedulable Deployment/web-v2": ["cpu from 3 to 30"]},
    ),
    (
        Scene("reckless").deployment("web", 2),
        Scene("reckless").deployment("web", 2, "200m", **rolling(0, "100%")),
        {"outage Deployment/web": ["maxUnavailable"]},
    ),
    (
        Scene("chosen").deployment("web", 2, strategy={"type": "Recreate"}),
        Scene("chosen").deployment("web", 2, "200m", strategy={"type": "Recreate"}),
        {},
    ),
    (Scene("gone").deployment("web", 2).daemon_set("agent"), Scene("gone"), {}),
    (
        reading("key", "configMap", settings("key", "url")),
        reading("key", "configMap", settings("key", "uri")),
        {"outage Deployment/web": ["key url of ConfigMap settings"]},
    ),
    (
        reading("spare", "configMap", settings("spare", "url", "old")),
        reading("spare", "configMap", settings("spare", "url")),
        {},
    ),
    (
        reading("watched", "configMap", settings("watched", "url")),
        reading("watched", "configMap", custom("monitoring.coreos.com/v1", "ServiceMonitor", "watched")),
        {"outage Deployment/web": ["ConfigMap settings"]},
    ),
    (
        reading("external", "secret", external("external")),
        reading("external", "secret"),
        {"outage Deployment/web": ["Secret settings"]},
    ),
    (
        reading("moved", "secret", obj("Secret", "settings", "moved")),
        reading("moved", "secret", external("moved")),
        {},
    ),
    (
        reading("back", "secret", external("back")),
        reading("back", "secret", obj("Secret", "settings", "back")),
        {},
    ),
    (
        Scene("unwritten").budget("b", "web", minAvailable=2).deployment("web", 3),
        Scene("unwritten").budget("b", "web", minAvailable=2).deployment("web"),
        {"budget-broken PodDisruptionBudget/b": []},
    ),
    (
        Scene("nowhere").daemon_set("agent"),
        Scene("nowhere").daemon_set("agent", pod={"nodeSelector": {"pool": "typo"}}),
        {},
    ),
    (
        guarded("unserved", OTHERS),
        without(guarded("unserved", OTHERS), "Deployment").deployment("web", 2),
        {"create-refused Deployment/web": ["guard.example.com"]},
    ),
    (
        guarded("unnamed", OTHERS).deployment("web", 2),
        without(guarded("unnamed", OTHERS), "Service").deployment("web", 2),
        {"create-refused Deployment/web": ["guard.example.com"]},
    ),
    (
        released(Scene("stale").budget("b", "web", minAvailable=1).deployment("web", 2)),
        released(Scene("stale").budget("b", "web", minAvailable=1).deployment("storefront", 2)),
        {"budget-ineffective PodDisruptionBudget/b": []},
    ),
    (
        Scene("charted").budget("b", "web", minAvailable=1).deployment("web", 2),
        released(Scene("charted").budget("b", "web", minAvailable=1)),
        {},
    ),
    (Scene("exempt"), guarded("exempt", "object.metadata.labels['app'] != 'guard'"), {}),
    (Scene("system"), guarded("system", "!request.userInfo.username.contains('kube-system')"), {}),
    (
        Scene("deadlock"),
        guarded("deadlock", "request.namespace != 'kube-system'"),
        {"webhook-deadlock Deployment/guard": []},
    ),
]


@pytest.fixture(scope="module")
def report(rehearse, tmp_path_factory):
    folder = tmp_path_factory.mktemp("change")
    base, head = (write(folder / f"{side}.yaml", *(case[side] for case in CASES)) for side in (0, 1))
    return rehearse(
        head, "--base", base, "--scale", "gone/Deployment/web=3", "--scale", "old/Deployment/web-v2=1"
    )


@pytest.mark.parametrize(("name", "expected"), [(head.name, expected) for _, head, expected in CASES])
def test_what_fails(report, name, expected):
    assert_found(report.findings, name, expected)


def test_the_rest_is_reported(report):
    assert {each.object for each in report.fixed} == {"relaxed/Deployment/web", "unquoted/Deployment/web"}
    assert [each.object for each in report.existing] == ["old/Deployment/web-v2"]
    assert ("outage", "chosen/Deployment/web") in {each.key for each in report.warnings}
    assert any("removes gone/Deployment/web" in line for line in report.not_covered)


def test_a_daemon_set_with_no_node_is_not_called_tested(report):
    (line,) = (line for line in report.not_covered if "DaemonSet/agent" in line)
    assert line.startswith("Changed, but not tested: nowhere/DaemonSet/agent")


def test_raised_defaults_are_felt_by_the_next_pods(rehearse, tmp_path):
    def state(cpu):
        scene = Scene("shop").quota("q", ONE_CPU).limits("defaults", defaultRequest={"cpu": cpu})
        return write(tmp_path / f"{cpu}.yaml", scene.deployment("web", 2, None))

    report = rehearse(state("900m"), "--base", state("100m"))
    assert_found(report.findings, "shop", {"create-refused Deployment/web": ["made anew"]})


def test_removing_the_pods_that_others_must_run_beside(rehearse, tmp_path):
    def state():
        term = apart("cache")["affinity"]["podAntiAffinity"][REQUIRED]
        return Scene("shop").deployment("web", 2, pod={"affinity": {"podAffinity": {REQUIRED: term}}})

    base = write(tmp_path / "base.yaml", state().deployment("cache", 1))
    report = rehearse(write(tmp_path / "head.yaml", state()), "--base", base)
    assert_found(report.findings, "shop", {"unschedulable Deployment/web": ["made anew"]})


def test_an_outage_that_no_budget_prevents_does_not_excuse_one_in_a_drain(rehearse, tmp_path):
    def state():
        return Scene("shop", 1).deployment("web", 2)

    base = write(tmp_path / "base.yaml", state().budget("b", "web", minAvailable=1))
    head = write(tmp_path / "head.yaml", state())
    report = rehearse(head, "--base", base, "--drain", "all", "--lose", "shop-1")
    assert ("outage", "shop/Deployment/web") in {each.key for each in report.findings}


class TestInACluster:
    pytestmark = slow

    def test_other_tenants_hold_their_capacity_and_their_troubles_are_not_ours(self, rehearse, tmp_path):
        live = Scene("shop").deployment("web", 2).running("web", [1, 2])
        live.deployment("tenant", 3, "1500m").running("tenant", [1, 2])
        cluster = write(tmp_path / "prod.yaml", live)
        base = write(tmp_path / "base.yaml", Scene("shop", 0).deployment("web", 2))
        head = write(tmp_path / "head.yaml", Scene("shop", 0).deployment("web", 2, "1"))
        for words in (["--base", base], []):
            report = rehearse(head, "--cluster", cluster, *words)
            assert {each.object for each in report.findings} == {"shop/Deployment/web"}
            assert [each.key for each in report.existing] == [("unschedulable", "shop/Deployment/tenant")]
