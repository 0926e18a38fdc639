"""Reading a node."""

from collections.abc import Iterable

from harness.kube.objects import Json, condition_of, dig, labels_of, name_of

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
CORDON_TAINT = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
NOT_READY_TAINT = "node.kubernetes.io/not-ready"  # admission puts it on every new node
UNREACHABLE_TAINT = {"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}


def in_order(nodes: Iterable[Json]) -> list[Json]:
    """By name, with worker-9 before worker-10."""
    return sorted(nodes, key=lambda node: (len(name_of(node)), name_of(node)))


def zone_of(node: Json) -> str:
    return labels_of(node).get(ZONE, "")


def taints_of(node: Json) -> list[Json]:
    return dig(node, "spec", "taints") or []


def is_unreachable(node: Json | None) -> bool:
    """Its kubelet is not heard from, so no pod starts or stops there."""
    return condition_of(node or {}, "Ready").get("status") == "Unknown"


def mirrors_a_condition(taint: Json) -> bool:
    """Whether the control plane set the taint for a cordon, pressure or an outage."""
    return str(taint["key"]).startswith("node.kubernetes.io/")


def own_taints(node: Json) -> list[Json]:
    return [taint for taint in taints_of(node) if not mirrors_a_condition(taint)]


def lists_image(node: Json, image: str) -> bool:
    return any(image in (one.get("names") or ()) for one in dig(node, "status", "images") or ())
