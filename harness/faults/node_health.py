"""Signs that a node has gone, and that it is back."""

from harness.cluster import Cluster
from harness.expect import Condition
from harness.expect.objects import has
from harness.kube import ApiError, Json
from harness.kube.nodes import NOT_READY_TAINT, taints_of
from harness.kube.objects import has_condition, name_of

_OUTAGE_TAINTS = (NOT_READY_TAINT, "node.kubernetes.io/unreachable")


def unreachable(node: Json) -> Condition:
    return has(node, status={"conditions": [{"type": "Ready", "status": "Unknown"}]})


def kubelet_answers(cluster: Cluster, node: Json) -> bool:
    try:
        return cluster.api.text(f"/api/v1/nodes/{name_of(node)}/proxy/healthz") == "ok"
    except ApiError as error:
        if error.status < 500:
            raise
        return False


def ailment(cluster: Cluster, node: Json) -> str | None:
    """Why the node cannot take pods yet, if it cannot."""
    node = cluster.api.refresh(node)
    if not has_condition(node, "Ready"):
        return f"{name_of(node)} is not Ready"
    for taint in taints_of(node):
        if taint["key"] in _OUTAGE_TAINTS:
            return f"{name_of(node)} has the taint {taint['key']}"
    if not (cluster.running.simulated or kubelet_answers(cluster, node)):
        return f"the kubelet of {name_of(node)} does not answer"
    return None
