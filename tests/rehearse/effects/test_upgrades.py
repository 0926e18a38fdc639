"""The same applications under each provider's upgrade."""

import pytest

from harness.history import open_history
from harness.kube.objects import name_of
from harness.rehearse.effects.upgrading import DO_NOT_DISRUPT
from harness.rehearse.snapshot import outline
from tests.rehearse.checks import assert_found
from tests.rehearse.manifests import Scene, claims, obj, write

BLOCKED = "drain-blocked Deployment/web"
FORCED = "budget-broken PodDisruptionBudget/web"


def protected():
    scene = Scene("protected", 1).deployment("web")
    scene.objects[-1]["spec"]["template"]["metadata"]["annotations"] = {DO_NOT_DISRUPT: "true"}
    return scene


@pytest.mark.live
@pytest.mark.usefixtures("control_plane_can_run")
@pytest.mark.parametrize(
    ("provider", "strict", "full_nodes"),
    [
        ("gke", {FORCED: ["GKE waits 1 hour", "minAvailable is 1"]}, "1-new 2-new"),
        pytest.param(
            "eks", {BLOCKED: ["15 minutes", "upgrade fails"]}, "1-new 2-new", marks=pytest.mark.slow
        ),
        pytest.param("aks,timeout=5m", {BLOCKED: ["AKS waits 5 minutes"]}, "1 2", marks=pytest.mark.slow),
        pytest.param("openshift", {BLOCKED: ["stalls"]}, "1 2", marks=pytest.mark.slow),
        ("karpenter", {BLOCKED: ["stalls"]}, "1-new 2-new"),
        pytest.param(
            "gke,max-surge=0,max-unavailable=1", {FORCED: []}, "1-new 2-new", marks=pytest.mark.slow
        ),
    ],
)
def test_an_upgrade(rehearse, tmp_path, provider, strict, full_nodes):
    slow_to_stop = {"terminationGracePeriodSeconds": 7200}
    scenes = [
        Scene("strict", 2).deployment("web").budget("web", "web", minAvailable=1),
        Scene("full", 2)
        .deployment("web", 2, cpu="1500m", pod=slow_to_stop)
        .daemon_set("agent")
        .budget("web", "web", maxUnavailable=1),
        protected(),
        Scene("disk", 2).stateful_set("db", 1, **claims(storageClassName="zonal")),
        [obj("StorageClass", "zonal", provisioner="disks", volumeBindingMode="WaitForFirstConsumer")],
    ]
    report = rehearse(write(tmp_path / "in.yaml", *scenes), "--upgrade", provider, "--output", tmp_path)

    surges = provider != "openshift" and "max-surge=0" not in provider
    assert_found(report.findings, "strict", strict)
    assert_found(report.findings, "disk", {})
    assert_found(report.findings, "full", {} if surges else {"unschedulable Deployment/web": ["is out"]})
    if surges:
        held = {BLOCKED: [DO_NOT_DISRUPT, "never upgrades protected-1"]}
        assert_found(report.findings, "protected", held if provider == "karpenter" else {})
    cut_short = [each.object for each in report.warnings if each.kind == "grace-too-long"]
    assert cut_short == ["full/Deployment/web"] * (provider not in ("openshift", "karpenter"))
    last = {
        name_of(each.body): each for each in open_history(tmp_path / "history.jsonl") if each.kind == "Node"
    }
    left = [each.body for name, each in last.items() if name.startswith("full") and each.type != "deleted"]
    assert sorted(name_of(node).removeprefix("full-") for node in left) == full_nodes.split()
    assert not any(node["spec"].get("unschedulable") for node in left)


def test_a_snapshot_keeps_what_blocks_an_upgrade():
    kept = outline(protected().objects[-1])
    assert kept["spec"]["template"]["metadata"]["annotations"] == {DO_NOT_DISRUPT: "true"}
