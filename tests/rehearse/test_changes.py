"""Changes given with --apply."""

import pytest

from harness.errors import HarnessError
from tests.rehearse.checks import assert_found, slow
from tests.rehearse.manifests import HOSTNAME, Scene, claims, obj, write

pytestmark = slow

QUOTA = {"requests.cpu": "1"}
FLOOR = {"maxReplicas": 9, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}}
ON_ONE_NODE = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["local-1"]}]}
LOCAL_STORAGE = [
    obj(
        "StorageClass",
        "local",
        provisioner="kubernetes.io/no-provisioner",
        volumeBindingMode="WaitForFirstConsumer",
    ),
    obj(
        "PersistentVolume",
        "disk",
        spec={
            "capacity": {"storage": "1Gi"},
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": "local",
            "local": {"path": "/data"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [ON_ONE_NODE]}},
        },
    ),
]

# A scene, the change to it, and exactly what is found there.
CASES = [
    (
        Scene("mended").quota("compute", QUOTA).deployment("web", 3, "500m"),
        Scene("mended", 0).quota("compute", {"requests.cpu": "2"}),
        {},
    ),
    (
        Scene("same").deployment("web", 2, "1500m").job("etl").pod("lone"),
        Scene("same", 0).deployment("web", 2, "1500m").job("etl").pod("lone"),
        {},
    ),
    (
        Scene("grown").deployment("web", 2),
        Scene("grown", 0).deployment("web", 2, "3"),
        {"rollout-stuck Deployment/web": ["more than any node"], "unschedulable Deployment/web": []},
    ),
    (
        Scene("ordered").stateful_set("db", 2),
        Scene("ordered", 0).stateful_set("db", 2, pod={"priorityClassName": "absent"}),
        {"rollout-stuck StatefulSet/db": ["PriorityClass absent"], "create-refused StatefulSet/db": []},
    ),
    (
        Scene("floor").quota("compute", QUOTA).deployment("web", None, "500m"),
        Scene("floor", 0).add("HorizontalPodAutoscaler", "web", minReplicas=4, **FLOOR),
        {"create-refused Deployment/web": ["2 of 4 pods", "requests.cpu 2"]},
    ),
    (
        Scene("tainted").deployment("web", 2).running("web", [1, 1]).budget("web", "web", minAvailable=1),
        Scene("tainted", 1, taints=[{"key": "a", "effect": "NoExecute"}]),
        {"budget-broken PodDisruptionBudget/web": ["NoExecute"], "outage Deployment/web": ["go at once"]},
    ),
    (Scene("added", 1).deployment("web", 2, "2"), Scene("added", 2), {}),
    (
        Scene("local").stateful_set("db", 1, **claims(storageClassName="local")),
        Scene("local", 1, taints=[{"key": "a", "effect": "NoExecute"}]),
        {"unschedulable StatefulSet/db": ["PersistentVolumeClaim data-db-0"]},
    ),
]


@pytest.fixture(scope="module")
def report(rehearse, control_plane_can_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("changes")
    write(folder / "start.yaml", LOCAL_STORAGE, *(start for start, _, _ in CASES))
    return rehearse(folder, "--apply", write(folder / "change.yaml", *(change for _, change, _ in CASES)))


@pytest.mark.parametrize(("scene", "expected"), [pytest.param(s, found, id=s.name) for s, _, found in CASES])
def test_exactly_this_is_found(report, scene, expected):
    assert_found(report.findings, scene.name, expected)


def test_what_a_change_mends_is_a_warning(report):
    assert_found(report.warnings, "mended", {"create-refused Deployment/web": ["This ends with --apply"]})


def test_a_change_to_an_immutable_field_is_bad_input(rehearse, tmp_path):
    start = write(tmp_path / "start.yaml", Scene("shop", 0).stateful_set("db", 1, **claims("1Gi")))
    change = write(tmp_path / "change.yaml", Scene("shop", 0).stateful_set("db", 1, **claims("2Gi")))
    with pytest.raises(HarnessError, match=r"change.yaml:\d+: StatefulSet db: .*forbidden"):
        rehearse(start, "--apply", change)
