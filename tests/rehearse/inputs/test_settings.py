"""The settings file, and acceptances from wherever they come."""

from pathlib import Path

import pytest

from harness.findings import Finding
from harness.rehearse.accepted import apply_accepted
from harness.rehearse.findings import Report
from harness.rehearse.plan import parse_plan
from harness.rehearse.run import rehearse
from tests.rehearse.inputs.samples import CHART, WEB, replicas, web

FILE = ".kube-harness.yaml"
SETTINGS = """\
version: 1
nodes: ["3:cpu=4,memory=16Gi"]
steps: [{rollout: all}, {drain: all}]
accepted: [{kind: preempted, object: "*", reason: everywhere}]
environments:
  dev:
    paths: k8s
    kubernetes: 1.33
  prod:
    paths: [{path: chart, values: [prod.yaml], namespace: shop}]
    steps: [{apply: k8s}]
    accepted: [{kind: drain-blocked, object: "*", reason: here}]
"""
FILES = CHART | {"k8s/web.yaml": WEB, "prod.yaml": "replicas: 5", FILE: SETTINGS}


def accepting(kind, reason, name="web"):
    annotations = f"metadata:\n  annotations:\n    accept.kube-harness.test/{kind}: {reason}"
    return web(name=name).replace("metadata:", annotations, 1)


def test_an_environment_replaces_settings_and_adds_acceptances(repo):
    inputs = repo.write(FILES).read("--env prod")
    assert [(str(each.ref), each.spec["replicas"]) for each in inputs.head.built_in] == [
        ("shop/Deployment/web", 5)
    ]
    assert [str(step) for step, _ in inputs.script] == ["--apply k8s"]
    assert [each.reason for each in inputs.acceptances] == ["everywhere", "here"]
    plan = parse_plan(["--env", "dev"])
    assert (plan.nodes, plan.version) == (["3:cpu=4,memory=16Gi"], "1.33")
    assert list(map(str, plan.steps)) == ["--rollout all", "--drain all"]


def test_the_command_line_wins(repo):
    repo.write(FILES | {"v.yaml": "replicas: 1"})
    assert replicas(repo.read("--env prod --values v.yaml").head) == {"web": 1}
    plan = parse_plan(["--env", "dev", "--lose", "a", "--nodes", "1:cpu=1,memory=1Gi"])
    assert (plan.nodes, list(map(str, plan.steps))) == (["1:cpu=1,memory=1Gi"], ["--lose a"])


def test_with_no_environment_chosen(repo):
    assert "name a PATH" in repo.refusal()
    assert repo.write(FILES).refusal().endswith("several environments; choose one with --env: dev, prod")
    assert "no environment test; choose" in repo.refusal("--env test")
    assert [each.reason for each in repo.read("k8s").acceptances] == ["everywhere"]
    assert replicas(repo.write({FILE: SETTINGS.partition("  prod:")[0]}).read().head) == {"web": 2}


def test_paths_are_relative_to_the_file(repo):
    repo.write({"k8s/web.yaml": WEB, "ci/settings.yaml": "paths: [..]\nexclude: [old]", "old/a.yaml": web(9)})
    assert replicas(repo.read("--config ci/settings.yaml").head) == {"web": 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("output: report", "output is not a setting"),
        ("profile: mine.yaml", "profile is not a setting"),
        ("environments: {a: {provider: kind}}", "provider is not a setting"),
        ("steps: [{output: report}]", "output is not a setting"),
        ("path: k8s", "did you mean paths?"),
        ("paths: [../elsewhere]", "leads outside the repository"),
        ("paths: [link]", "leads outside the repository"),
        ("paths: [/k8s]", "relative to this file"),
        ("paths: ['-']", "relative to this file"),
        ("{paths: [k8s], values: [../elsewhere/a.yaml]}", "leads outside the repository"),
        ("steps: [{apply: ../elsewhere}]", "leads outside the repository"),
        ("steps: [drain]", "- drain: all"),
        ("steps: [{scale: web}]", "NS/KIND/NAME"),
        ("paths: [[k8s]]", "must be text"),
        ("accepted: [{kind: preempted, object: a}]", "give a `reason`"),
        ("version: 2", "upgrade"),
        ("[k8s]", "must be a map"),
    ],
)
def test_bad_settings_are_refused_with_their_line(repo, text, message):
    repo.write({FILE: f"\n{text}", "../elsewhere/a.yaml": WEB, "link": Path("../elsewhere")})
    assert (refusal := repo.refusal()).startswith(f"{FILE}:2: ")
    assert message in refusal


def test_the_base_is_read_with_its_own_settings(repo):
    change = {FILE: "paths: [chart]\nvalues: [prod.yaml]\nsteps: []"}
    repo.propose(FILES | {FILE: "paths: [k8s]\nsteps: [{drain: all}]"}, change)
    repo.git("worktree", "add", "../main", "main")
    for base in ("--base-ref main", "--base ../main"):
        inputs = repo.read(base)
        assert (replicas(inputs.base.bundle), replicas(inputs.head)) == ({"web": 2}, {"web": 5})
        assert repo.report.assumptions == [
            f"The change itself alters these settings in {FILE}: paths, values, steps."
        ]


def test_an_annotation_accepts_one_kind_for_its_own_object(repo):
    repo.write({"a.yaml": accepting("drain-blocked", "moved by hand"), "b.yaml": web(name="web2")})
    pairs = [("drain-blocked", "web"), ("drain-blocked", "web2"), ("preempted", "web")]
    findings = [Finding(kind, f"default/Deployment/{name}", "") for kind, name in pairs]
    report = Report(findings=list(findings))
    apply_accepted(report, repo.read(".").acceptances)
    assert (report.accepted, report.findings) == (findings[:1], findings[1:])


@pytest.mark.parametrize("reason", ["", "' '", "true"])
def test_an_annotation_needs_a_reason(repo, reason):
    assert (
        repo.write({"a.yaml": accepting("preempted", reason)})
        .refusal(".")
        .startswith("a.yaml:5: give the reason")
    )


def test_acceptances_that_the_change_adds_are_listed(repo):
    def listing(*kinds):
        return "accepted:" + "".join(f"\n- {{kind: {kind}, object: '*', reason: why}}" for kind in kinds)

    base = {FILE: listing("a"), "known.yaml": listing("b"), "k8s/a.yaml": accepting("c", "old")}
    change = {
        FILE: listing("d", "b"),
        "known.yaml": listing("a", "e"),
        "k8s/a.yaml": accepting("c", "reworded"),
    }
    repo.propose(base, change | {"k8s/b.yaml": accepting("c", "new", "api")})
    repo.read("k8s --accept known.yaml --base-ref main")
    assert repo.report.added_acceptances == [
        "e * (known.yaml:3): why",
        f"d * ({FILE}:2): why",
        "c default/Deployment/api (k8s/b.yaml:5): new",
    ]


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("nodes: ['1:cpu=1,memory=1Gi']", "inconclusive"),
        ("kubernetes: '1.33'", "inconclusive"),
        ("seed: 2", "passed"),
    ],
)
def test_a_change_only_to_the_cluster_that_the_settings_describe_is_no_pass(repo, line, verdict):
    repo.propose({"a.yaml": WEB, FILE: "paths: [a.yaml]"}, {FILE: f"paths: [a.yaml]\n{line}"})
    assert rehearse(parse_plan(["--base-ref", "main"])).verdict == verdict
