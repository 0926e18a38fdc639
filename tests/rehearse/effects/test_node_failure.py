"""One zone fails under many applications at once. Each has a node in zone-1, unless it says otherwise."""

import time

import pytest

from harness import HarnessError
from harness.kube.nodes import UNREACHABLE_TAINT
from harness.kube.pods import TAINT_EVICTION, disruption_of
from harness.model.node_filters import tolerated_for
from harness.rehearse import run
from harness.rehearse.context import StepContext
from harness.rehearse.plan import parse_plan
from tests.rehearse.checks import assert_found
from tests.rehearse.manifests import HOSTNAME, ZONE, Scene, apart, write

IGNORE = {"rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}]}
ZONE_1 = {
    "affinity": {
        "nodeAffinity": {
            "preferredDuringSchedulingIgnoredDuringExecution": [
                {
                    "weight": 100,
                    "preference": {
                        "matchExpressions": [{"key": ZONE, "operator": "In", "values": ["zone-1"]}]
                    },
                }
            ]
        }
    }
}
FOR_EVER = {"tolerations": [UNREACHABLE_TAINT | {"operator": "Exists"}]}


def spread(**more):
    rule = {"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [rule | {"labelSelector": {"matchLabels": {"app": "web"}}} | more]}


HONOR = spread(nodeTaintsPolicy="Honor")
CASES = [  # a scene, its findings and its warnings
    (
        Scene("ordinary", 3).deployment("web", 6, pod=HONOR).budget("web", "web", maxUnavailable=1),
        {},
        {"budget-broken PodDisruptionBudget/web": ["ran 2 of its 6", "no spread"]},
    ),
    (Scene("daemon").daemon_set("agent"), {}, {}),
    (
        Scene("apart").deployment("web", 2, pod=apart("web")),
        {},
        {"unschedulable Deployment/web": ["Until zone-1 returns"]},
    ),
    (
        Scene("full").deployment("web", 2, cpu="1500m"),
        {"unschedulable Deployment/web": ["cpu"]},
        {},
    ),
    (
        Scene("skewed").deployment("web", 4, pod=spread()),
        {"unschedulable Deployment/web": ["nodeTaintsPolicy"]},
        {},
    ),
    (
        Scene("stateful", 3).stateful_set("web", 3, pod=HONOR).budget("web", "web", minAvailable=2),
        {},
        {"not-replaced StatefulSet/web": ["1 of 3 pods stays on zone-1", "out-of-service"]},
    ),
    (
        Scene("heaped").stateful_set("web", 2, pod=ZONE_1).budget("web", "web", minAvailable=1),
        {
            "not-replaced StatefulSet/web": ["Spread it over zones"],
            "budget-broken PodDisruptionBudget/web": ["it would have lost 1"],
        },
        {},
    ),
    (
        Scene("tolerant").deployment("web", 1, pod=ZONE_1 | FOR_EVER),
        {"not-replaced Deployment/web": ["no tolerationSeconds"]},
        {},
    ),
    (
        Scene("quota").deployment("web", 2, pod=HONOR).quota("pods", {"pods": "2"}),
        {},
        {"create-delayed Deployment/web": ["ResourceQuota pods"]},
    ),
    (
        Scene("counted").deployment("web", 2, pod=HONOR).quota("pods", {"count/pods": "2"}),
        {"create-refused Deployment/web": ["count/pods"]},
        {},
    ),
    (
        Scene("jobs")
        .job("retries", pod=ZONE_1)
        .job("once", pod=ZONE_1, backoffLimit=0)
        .job("waits", pod=ZONE_1, podFailurePolicy=IGNORE),
        {"job-failed Job/once": ["backoffLimit is 0"]},
        {"not-replaced Job/waits": ["podReplacementPolicy"]},
    ),
]


def rehearse(folder, scenes, *steps):
    return run.rehearse(parse_plan([str(write(folder / "in.yaml", *scenes)), *steps]))


@pytest.fixture(scope="module")
def report(control_plane_can_run, tmp_path_factory):
    return rehearse(tmp_path_factory.mktemp("zone"), [case[0] for case in CASES], "--fail-zone", "zone-1")


@pytest.mark.live
@pytest.mark.parametrize(("scene", "findings", "warnings"), CASES, ids=[case[0].name for case in CASES])
def test_a_zone_fails(report, scene, findings, warnings):
    assert not report.unsettled
    assert_found([each for each in report.findings if each.kind != "outage"], scene.name, findings)
    telling = [each for each in report.warnings if each.kind not in ("outage", "drain-blocked")]
    assert_found(telling, scene.name, warnings)


@pytest.mark.live
@pytest.mark.usefixtures("control_plane_can_run")
def test_a_pod_that_is_deleted_late_is_still_marked_as_disrupted(tmp_path, monkeypatch):
    """A Job's podFailurePolicy goes by the mark, and the disruption controller clears one that looks old."""
    delete, marks = StepContext.delete, []

    def late(context, pod):
        time.sleep(1)  # as on a busy machine
        marks.append(disruption_of(context._connection.api.refresh(pod)))
        delete(context, pod)

    monkeypatch.setattr(StepContext, "delete", late)
    rehearse(tmp_path, [Scene("shop").job("once", pod=ZONE_1)], "--fail-zone", "zone-1")
    assert marks == [TAINT_EVICTION]


@pytest.mark.live
@pytest.mark.usefixtures("control_plane_can_run")
@pytest.mark.slow
@pytest.mark.parametrize("step", ["--fail-node", "--fail-zone"])
def test_each_is_tried_from_the_same_state(step, tmp_path):
    scene = Scene("shop")
    for number in (1, 2):
        scene.deployment(f"only-{number}", pod={"nodeSelector": {ZONE: f"zone-{number}"}})
    report = rehearse(tmp_path, [scene.deployment("web")], step, "each")
    place = "shop" if step == "--fail-node" else "zone"
    assert [(each.object, each.step) for each in report.findings if each.kind == "unschedulable"] == [
        (f"shop/Deployment/only-{number}", f"{step} {place}-{number}") for number in (1, 2)
    ]


@pytest.mark.live
@pytest.mark.usefixtures("control_plane_can_run")
@pytest.mark.slow
@pytest.mark.parametrize("zoned", [True, False])
def test_one_zone_or_none_is_never_a_pass(zoned, tmp_path):
    scene = Scene("shop", 1).deployment("web")
    if zoned:
        report = rehearse(tmp_path, [scene], "--fail-zone", "each")
        assert_found(report.findings, "shop", {"not-replaced Deployment/web": ["No other node is left"]})
        return
    del scene.objects[0]["metadata"]["labels"][ZONE]
    with pytest.raises(HarnessError, match="no zone to fail"):
        rehearse(tmp_path, [scene], "--fail-zone", "each")


@pytest.mark.parametrize(
    ("tolerations", "seconds"),
    [
        ([], 0),
        ([{"key": "other", "operator": "Exists"}], 0),
        ([{"operator": "Exists"}, UNREACHABLE_TAINT | {"tolerationSeconds": 5}], None),
        ([UNREACHABLE_TAINT | {"tolerationSeconds": 5}, {"operator": "Exists"}], 5),
        ([UNREACHABLE_TAINT | {"tolerationSeconds": -1}], 0),
    ],
)
def test_the_first_toleration_that_matches_decides(tolerations, seconds):
    assert tolerated_for({"tolerations": tolerations}, UNREACHABLE_TAINT) == seconds
