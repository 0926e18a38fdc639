"""Stand-ins and mutating policies on a real control plane. Each scene has its own nodes."""

import pytest

from harness.rehearse.plan import parse_plan
from harness.rehearse.run import rehearse
from tests.rehearse.checks import assert_found, live
from tests.rehearse.manifests import REQUIRED, Scene, obj, write
from tests.rehearse.stand_ins.resources import ROUTED, dumped, kafka, pods, resource

pytestmark = live

ADMISSION = "admissionregistration.k8s.io/v1"


def run(folder, scenes, *words):
    return rehearse(parse_plan([str(write(folder / "in.yaml", *scenes)), *map(str, words)]))


def holding(name, *objects, nodes=1, cpu="7"):
    scene = Scene(name, nodes, cpu)
    scene.objects += objects
    return scene


def on(scene):
    term = {"matchExpressions": [{"key": "scene", "operator": "In", "values": [scene]}]}
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}


def restricted(name):
    labels = {"pod-security.kubernetes.io/enforce": "restricted", "istio-injection": "enabled"}
    return obj("Namespace", name, labels=labels)


def rollout(name, cpu="7", **strategy):
    spec = pods("web", "1", nodeSelector={"scene": name})
    return holding(name, resource("Rollout", "web", name, replicas=4, strategy=strategy, **spec), cpu=cpu)


def database(name, instances, **spec):
    return resource(
        "Cluster", "db", name, instances=instances, affinity={"nodeSelector": {"scene": name}}, **spec
    )


def test_a_staged_rollout_needs_room_for_a_whole_batch(tmp_path):
    quota = rollout("quota", "9", blueGreen={}).quota("compute", {"pods": "7"})
    scenes = [
        rollout("basic", canary={}),
        rollout("blue", blueGreen={}),
        rollout("roomy", "8", blueGreen={}),
        rollout("routed", canary=ROUTED),
        rollout("dynamic", "5", canary=ROUTED | {"dynamicStableScale": True}),
        quota,
        holding("kafka", *kafka("kafka", {"affinity": on("kafka")}), restricted("kafka")),
        holding(
            "long",
            database("long", 2) | {"metadata": {"name": "x" * 50, "namespace": "long"}},
            restricted("long"),
        ),
    ]
    report = run(tmp_path, scenes, "--rollout", "all")
    assert not report.unsettled
    assert_found(report.findings, "blue", {"rollout-stuck Rollout/web": ["0 of 4", "cpu", "twice the pods"]})
    assert_found(report.findings, "routed", {"rollout-stuck Rollout/web": ["dynamicStableScale"]})
    assert_found(report.findings, "quota", {"rollout-stuck Rollout/web": ["ResourceQuota compute"]})
    assert len(report.findings) == 3, report.findings


def test_a_change_to_a_resource_is_a_rollout_and_old_findings_stay_old(tmp_path):
    def state(image):
        scene = rollout("blue", blueGreen={})
        scene.objects[-1]["spec"]["template"]["spec"]["containers"][0]["image"] = image
        return [scene, holding("big", database("big", 1, resources={"requests": {"cpu": "9"}}))]

    report = run(tmp_path, state("app:2"), "--base", write(tmp_path / "base.yaml", *state("app:1")))
    assert [each.key for each in report.findings] == [("rollout-stuck", "blue/Rollout/web")]
    assert [each.key for each in report.existing] == [("unschedulable", "big/Cluster/db")]


def test_budgets_of_operators_and_pods_of_dumps_in_a_drain(tmp_path):
    owner = resource("Cache", "hot", "dump")
    spec = pods("hot", nodeSelector={"scene": "dump"})["template"]["spec"]
    running = [
        dumped(obj("Pod", f"hot-{n}", "dump", {"app": "hot"}, spec=dict(spec)), owner, f"dump-{n}")
        for n in (1, 2)
    ]
    selector = {"matchLabels": {"app": "hot"}}
    by_role = {"matchLabels": {"cnpg.io/cluster": "db", "cnpg.io/instanceRole": "primary"}}
    scenes = [
        holding("single", database("single", 1), nodes=2),
        holding("grown", database("grown", 1), nodes=2),
        holding("unguarded", database("unguarded", 1), nodes=2),
        holding("pair", database("pair", 2), nodes=2).add(
            "PodDisruptionBudget", "own", selector=by_role, minAvailable=1
        ),
        holding("dump", *running, nodes=2).add(
            "PodDisruptionBudget", "hot", selector=selector, maxUnavailable=0
        ),
    ]
    change = [database("unguarded", 1, enablePDB=False, storage={"size": "2Gi"})]
    steps = [
        "--scale",
        "grown/Cluster/db=2",
        "--apply",
        write(tmp_path / "change.yaml", change),
        "--drain",
        "all",
    ]
    report = run(tmp_path, scenes, *steps)
    assert not report.unsettled
    assert_found(report.findings, "single", {"drain-blocked Cluster/db": ["spec.instances", "enablePDB"]})
    assert_found(report.findings, "dump", {"drain-blocked Cache/hot": ["maxUnavailable 0 of 2"]})
    for sound in ("grown", "unguarded", "pair"):
        assert_found(report.findings, sound, {})
    assert len(report.findings) == 2, report.findings
    assert "operator of Cluster db" in report.skipped["pair/PodDisruptionBudget/own"]


@pytest.mark.parametrize(
    "version", ["1.34", *(pytest.param(each, marks=pytest.mark.slow) for each in ("1.33", "1.32", "1.31"))]
)
def test_a_mutating_policy_is_enforced_or_listed_as_not_covered(tmp_path, version):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    resources = 'Object.spec.containers.resources{requests: {"cpu": "100m"}}'
    sidecar = f'Object.spec.containers{{name: "proxy", image: "p", resources: {resources}}}'
    change = {"expression": f"Object{{spec: Object.spec{{containers: [{sidecar}]}}}}"}
    policy = {
        "matchConstraints": {"resourceRules": [rule]},
        "reinvocationPolicy": "Never",
        "failurePolicy": "Fail",
        "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": change}],
    }
    scene = Scene("shop").quota("compute", {"requests.cpu": "1"}).deployment("web", 2, "500m")
    for kind, spec in (("Policy", policy), ("PolicyBinding", {"policyName": "inject"})):
        identity = {
            "apiVersion": ADMISSION,
            "kind": f"MutatingAdmission{kind}",
            "metadata": {"name": "inject"},
        }
        scene.objects.append(identity | {"spec": spec})
    limited = Scene("limited").quota("compute", {"limits.memory": "1Gi"})
    container = {"name": "main", "image": "app", "resources": {"limits": {"memory": "1Mi"}}}
    limited.deployment("web", 1, pod={"containers": [container]})
    report = run(tmp_path, [scene, limited], "--version", version)
    if version == "1.31":
        assert "MutatingAdmissionPolicy/inject is not enforced" in " ".join(report.not_covered)
    else:
        assert_found(report.findings, "shop", {"create-refused Deployment/web": ["1 of 2 pods", "1200m"]})
        assert_found(report.findings, "limited", {"create-refused Deployment/web": ["adds container proxy"]})
