"""Telling a pod that is waiting its turn from one that the scheduler has turned down for good."""

from harness.history.state import State
from harness.kube.objects import Json, condition_of, dig, is_terminating
from harness.kube.pods import node_of

# After a change the scheduler tries again once the pod's back-off has run: 1 s after one attempt, and never
# above 10 s. The rest is room for a busy machine.
_AFTER_ONE_ATTEMPT = 5
_AFTER_MANY_ATTEMPTS = 15


def scheduler_verdict(pod: Json) -> str:
    """The scheduler's reasons, if it has found neither a node for the pod nor victims to make room."""
    condition = condition_of(pod, "PodScheduled")
    if condition.get("reason") != "Unschedulable" or node_of(pod) or dig(pod, "status", "nominatedNodeName"):
        return ""
    return str(condition.get("message", "").strip())


def scheduler_timeout(state: State, pod: Json) -> float | None:
    """How long that verdict must stand to be final; None while something under way could overturn it."""
    if not scheduler_verdict(pod) or state.current(pod) is None or not state.is_whole:
        return None
    for other in state.all("Pod"):
        if is_terminating(other) or (dig(other, "status", "nominatedNodeName") and not node_of(other)):
            return None
    for node in state.all("Node"):
        for taint in node["spec"].get("taints") or ():
            if taint["key"].startswith("node.kubernetes.io/") and not taint["key"].endswith("/unschedulable"):
                return None  # pressure or an outage, which may pass
    if state.events(pod, "TriggeredScaleUp") or state.events(pod, "Nominated"):
        return None  # an autoscaler is adding a node
    failures = state.events(pod, "FailedScheduling")
    once = len(failures) == 1 and not failures[0].get("series")
    return _AFTER_ONE_ATTEMPT if once else _AFTER_MANY_ATTEMPTS
