"""Reading a node."""

from harness.kube.objects import Json, dig

HOSTNAME = "kubernetes.io/hostname"
CORDON_TAINT = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
NOT_READY_TAINT = "node.kubernetes.io/not-ready"  # admission puts it on every new node


def taints_of(node: Json) -> list[Json]:
    return dig(node, "spec", "taints") or []


def mirrors_a_condition(taint: Json) -> bool:
    """Whether the control plane set the taint for a cordon, pressure or an outage."""
    return str(taint["key"]).startswith("node.kubernetes.io/")


def lists_image(node: Json, image: str) -> bool:
    return any(image in (one.get("names") or ()) for one in dig(node, "status", "images") or ())
