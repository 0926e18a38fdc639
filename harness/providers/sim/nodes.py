"""Node objects with no machine behind them."""

from collections.abc import Iterable, Mapping

from harness.kube.nodes import HOSTNAME
from harness.kube.objects import Json, dig

SIMULATED = "kube-harness.test/simulated"  # an annotation, on the nodes whose pods are ours to run
DEFAULT_PODS = "110"
SIMULATOR_READY = "Watching nodes and pods"

# For the controller manager. Nodes stay Ready at no cost, however many they are or busy the machine is.
NO_HEARTBEATS = {"flags": {"node-monitor-grace-period": "87600h", "node-startup-grace-period": "87600h"}}

_CONDITIONS = {"MemoryPressure": "False", "DiskPressure": "False", "PIDPressure": "False", "Ready": "True"}


def simulated_node(
    name: str,
    allocatable: Mapping[str, str],
    *,
    labels: Mapping[str, str] | None = None,
    taints: Iterable[Mapping[str, str]] = (),
) -> Json:
    """A Ready node. It has no address, so the API server never tries to reach it."""
    usual = {HOSTNAME: name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    resources = {"pods": DEFAULT_PODS, **allocatable}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": usual | dict(labels or {}), "annotations": {SIMULATED: "true"}},
        "spec": {"taints": [dict(taint) for taint in taints]},
        "status": {"capacity": resources, "allocatable": resources, "conditions": healthy_conditions()},
    }


def healthy_conditions() -> list[Json]:
    return [{"type": kind, "status": status, "reason": "Simulated"} for kind, status in _CONDITIONS.items()]


def is_simulated(node: Json) -> bool:
    return bool(dig(node, "metadata", "annotations", SIMULATED) == "true")
