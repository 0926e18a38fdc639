"""Disks, spread, autoscaled replicas and placeholders on a control plane; and that patches cure."""

import json

import pytest

from harness.patches import Edit, Patch
from harness.rehearse.findings import Report
from harness.rehearse.patching import Written, apply_patch
from harness.rehearse.plan import parse_plan
from harness.rehearse.reading import read_inputs
from tests.rehearse import test_kinds
from tests.rehearse.checks import assert_found, live
from tests.rehearse.manifests import HOSTNAME, ZONE, Scene, apart, claims, obj, priority_class, rolling, write

pytestmark = live

SHARED = [
    priority_class("spare", -5),
    obj("StorageClass", "ebs", provisioner="ebs.csi.aws.com"),
    obj("StorageClass", "nfs", provisioner="nfs.csi.k8s.io"),
]
DISK = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
SPARE = {"priorityClassName": "spare"}
PORT = {"hostNetwork": True, "containers": [{"name": "main", "image": "x", "ports": [{"containerPort": 53}]}]}
SCRATCH = {"volumes": [{"name": "cache", "emptyDir": {"sizeLimit": "5Gi"}}]}
SPREAD = {"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "DoNotSchedule"}
SPREAD |= {"labelSelector": {"matchLabels": {"app": "web"}}}


def disk(name, mode="ReadWriteOnce", **spec):
    storage = {"requests": {"storage": "1Gi"}}
    return Scene(name).add("PersistentVolumeClaim", "data", accessModes=[mode], resources=storage, **spec)


def autoscaled(name, replicas):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    scene = Scene(name, 1).deployment("web", replicas)
    return scene.add("HorizontalPodAutoscaler", "web", scaleTargetRef=target, minReplicas=3, maxReplicas=9)


def one_tainted(name):
    scene = Scene(name)
    scene.objects[0]["spec"] = {"taints": [{"key": "control", "effect": "NoSchedule"}]}
    return scene


# A scene, its steps, its findings and its warnings. A pod of 1500m does not fit beside another.
CASES = [
    (
        disk("surge").deployment("web", 1, "1500m", DISK),
        "--rollout surge/deploy/web",
        {"rollout-stuck Deployment/web": ["ReadWriteOnce", "Recreate"]},
        {},
    ),
    (
        disk("onepod", "ReadWriteOncePod").deployment("web", 1, pod=DISK),
        "--rollout onepod/deploy/web",
        {"rollout-stuck Deployment/web": ["ReadWriteOncePod", "Recreate"]},
        {},
    ),
    (disk("unrolled").deployment("web", 1, pod=DISK), "", {}, {"rollout-stuck Deployment/web": ["can stop"]}),
    (
        disk("two").deployment("web", 2, pod=DISK | apart("web"), **rolling(0, 1)),
        "",
        {"unschedulable Deployment/web": ["one node at a time"]},
        {},
    ),
    (
        disk("files", storageClassName="nfs").deployment("web", 1, "1500m", DISK),
        "--rollout files/deploy/web",
        {},
        {},
    ),
    (disk("many", "ReadWriteMany").deployment("web", 2, "1500m", DISK), "", {}, {}),
    (
        Scene("immediate").stateful_set("db", 2, "1500m", **claims(storageClassName="ebs")),
        "--lose immediate-1",
        {"unschedulable StatefulSet/db": ["out of reach", "zone-1"]},
        {},
    ),
    (
        Scene("blind").stateful_set(
            "db", 1, pod={"nodeSelector": {ZONE: "zone-2"}}, **claims(storageClassName="ebs")
        ),
        "",
        {},
        {"unschedulable StatefulSet/db": ["Immediate", "zone-1", "WaitForFirstConsumer"]},
    ),
    (
        Scene("outgrown", 1)
        .limits("usual", default={"ephemeral-storage": "1Gi"}, defaultRequest={"ephemeral-storage": "0"})
        .deployment("web", 1, pod=SCRATCH),
        "",
        {},
        {"evicted Deployment/web": ["emptyDir cache", "5Gi", "ephemeral-storage 1Gi"]},
    ),
    (
        one_tainted("counted").deployment("web", 2, pod={"topologySpreadConstraints": [SPREAD]}),
        "",
        {"unschedulable Deployment/web": ["Set nodeTaintsPolicy: Honor"]},
        {},
    ),
    (
        Scene("network").daemon_set("dns", pod=PORT, **rolling(1, 0, "updateStrategy")),
        "--rollout network/ds/dns",
        {"rollout-stuck DaemonSet/dns": ["host port 53", "maxSurge: 0"]},
        {},
    ),
    (
        Scene("room", 1).deployment("balloon", 1, "2", SPARE).deployment("web", 0, "1"),
        "--scale room/deploy/web=1",
        {},
        {"preempted Deployment/balloon": ["placeholders"], "unschedulable Deployment/balloon": []},
    ),
    (
        Scene("batch", 1).deployment("worker", 1, "2", SPARE).deployment("web", 0, "1"),
        "--scale batch/deploy/web=1",
        {"preempted Deployment/worker": [], "unschedulable Deployment/worker": []},
        {},
    ),
    (
        Scene("giant", 1).deployment("balloon", 1, "3", SPARE),
        "",
        {"unschedulable Deployment/balloon": []},
        {},
    ),
    (autoscaled("reset", 1), "", {"replicas-reset Deployment/web": ["replicas: 1", "3 pods"]}, {}),
    (autoscaled("lowered", 5), "", {}, {"replicas-reset Deployment/web": ["replicas: 4"]}),
    (autoscaled("unstated", None), "", {}, {}),
]
APPLIED = [autoscaled(name, n).objects[1:] for name, n in (("reset", 1), ("lowered", 4), ("unstated", None))]


@pytest.fixture(scope="module")
def report(rehearse, control_plane_can_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fixes")
    start = write(folder / "start.yaml", SHARED, *(case[0] for case in CASES))
    steps = (word for case in CASES for word in case[1].split())
    return rehearse(start, *steps, "--apply", write(folder / "change.yaml", *APPLIED))


@pytest.mark.parametrize(
    ("scene", "findings", "warnings"),
    [pytest.param(s.name, found, warned, id=s.name) for s, _, found, warned in CASES],
)
def test_exactly_this_is_reported(report, scene, findings, warnings):
    ours = [each for each in report.warnings if each.kind != "outage"]
    assert_found(report.findings, scene, findings)
    assert_found(ours, scene, warnings)


def test_a_disk_of_an_unknown_class_is_said_to_have_no_zone(report):
    assert any("StorageClass is not in the input" in each for each in report.assumptions)


def test_a_rollout_that_ends_on_one_node_has_a_verified_fix(rehearse, tmp_path):
    scene = Scene("web").deployment("web", 2, "1", {"topologySpreadConstraints": [SPREAD]})
    scene.objects[0]["status"]["allocatable"]["cpu"] = "64"
    scene.objects[1]["status"]["allocatable"]["cpu"] = "2"

    report = rehearse(write(tmp_path / "in.yaml", scene), "--rollout", "all", "--verify-fixes")

    (finding,) = report.findings
    assert (finding.kind, finding.patches[0].verified) == ("spread-broken", True)
    assert finding.patches[0].changes[0]["patch"][0]["value"] == ["pod-template-hash"]


# No edit follows from the input, or the one that does cannot outweigh the step or move dumped pods.
UNCURED = {"policed", "naked", "ownerless", "jobbed", "shrunk", "huddled"}


@pytest.mark.slow
def test_the_first_patch_of_each_kind_cures_it(rehearse, tmp_path):
    cases = [case for case in test_kinds.CASES if case[2]]
    steps = [word for case in cases for word in case[1].split()]
    start = write(tmp_path / "start.yaml", test_kinds.SHARED, *(case[0] for case in cases))
    written = Written(read_inputs(parse_plan([str(start)]), Report()), ())

    scenes = {each.object.partition("/")[0]: each for each in reversed(rehearse(start, *steps).findings)}
    for scene, finding in scenes.items():
        for patch in finding.patches[:1]:
            edits = json.loads(
                json.dumps(patch.edits).replace("extra-", f"{scene}-extra-")
            )  # nodes of its own
            own = tuple(Edit(name, tuple(path), value) for name, path, value in edits)
            written = apply_patch(written, Patch(patch.summary, own))[1]
    patched = write(
        tmp_path / "patched.yaml", [each.document.value for each in written.inputs.head.manifests]
    )

    left = [
        each
        for each in rehearse(patched, *steps).findings
        if each.key in {one.key for one in scenes.values()}
    ]
    assert {each.object.partition("/")[0] for each in left} == UNCURED, list(map(str, left))
