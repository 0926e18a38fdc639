"""Signs that a node has gone, and that it is back."""

from harness.cluster import Cluster
from harness.expect import Condition
from harness.expect.objects import has
from harness.kube import ApiError, Json
from harness.kube.objects import condition_of, name_of

_OUTAGE_TAINTS = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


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
    if condition_of(node, "Ready").get("status") != "True":
        return f"{name_of(node)} is not Ready"
    for taint in node["spec"].get("taints") or ():
        if taint["key"] in _OUTAGE_TAINTS:
            return f"{name_of(node)} has the taint {taint['key']}"
    if not (cluster.running.simulated or kubelet_answers(cluster, node)):
        return f"the kubelet of {name_of(node)} does not answer"
    return None
