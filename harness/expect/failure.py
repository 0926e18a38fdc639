"""How a broken expectation reads: what was expected and seen, the pods, then the few events that matter."""

from collections.abc import Sequence

from harness.errors import HarnessError
from harness.history.state import State
from harness.kube.objects import Json, condition_of, dig, is_terminating, name_of, namespace_of, revision_of
from harness.kube.pods import disruption_of, is_finished, is_ready, node_of, phase_of, priority_of
from harness.terminal import table

_MOST_PODS = 10
_MOST_EVENTS = 6
_ROUTINE_EVENTS = {
    "Scheduled",
    "Pulled",
    "Created",
    "Started",
    "Killing",
    "SuccessfulCreate",
    "ScalingReplicaSet",
    "NoPods",
}


class ExpectationFailed(AssertionError):
    def __init__(self, expected: str, saw: str, details: Sequence[str] = ()) -> None:
        super().__init__("\n".join([f"expected  {expected}", f"saw       {saw}", *details]))


def pod_status(pod: Json) -> str:
    """How a pod is doing, in a few words."""
    if cause := disruption_of(pod):
        return f"disrupted ({cause})"
    if is_terminating(pod):
        return "deleted"
    if is_finished(pod):
        reason = dig(pod, "status", "reason")
        return f"{phase_of(pod)} ({reason})" if reason else phase_of(pod)
    if is_ready(pod):
        return "running"
    if not node_of(pod):
        if nominee := dig(pod, "status", "nominatedNodeName"):
            return f"nominated to {nominee}"
        return (
            "unschedulable"
            if condition_of(pod, "PodScheduled").get("reason") == "Unschedulable"
            else "unscheduled"
        )
    waits = [
        dig(status, "state", "waiting", "reason") for status in dig(pod, "status", "containerStatuses") or ()
    ]
    return next(filter(None, waits), "running, not Ready" if phase_of(pod) == "Running" else "starting")


def surroundings(state: State, about: Sequence[Json], *, said: str = "") -> list[str]:
    """The pods and notable events in the namespaces of these objects, less the events `said` already."""
    namespaces = sorted({namespace for obj in about if (namespace := namespace_of(obj))})
    try:
        pods = [pod for namespace in namespaces for pod in state.all("Pod", namespace, deleted_too=True)]
        events = [event for namespace in namespaces for event in state.all("Event", namespace)]
        events += [event for obj in about if obj["kind"] == "Node" for event in state.events(obj)]
    except HarnessError:  # one of the two kinds is not recorded
        return []
    return _pod_lines(pods) + _event_lines(
        [one for one in events if one.get("message", "").strip() not in said]
    )


def event_line(event: Json) -> str:
    subject = event["involvedObject"]
    message = event.get("message", "").strip()
    return f"{event.get('reason')} {subject.get('kind')}/{subject.get('name')}: {message}"


def _pod_lines(pods: list[Json]) -> list[str]:
    if not pods:
        return []
    shown = sorted(pods, key=lambda pod: (is_ready(pod), name_of(pod)))[:_MOST_PODS]
    rows = [(name_of(pod), node_of(pod) or "-", priority_of(pod), pod_status(pod)) for pod in shown]
    more = [f"and {len(pods) - len(shown)} more pods"] if len(pods) > len(shown) else []
    return table([("pod", "node", "priority", "state"), *rows]) + more


def _event_lines(events: list[Json]) -> list[str]:
    notable = sorted(
        (event for event in events if event.get("reason") not in _ROUTINE_EVENTS), key=revision_of
    )
    latest = {(event.get("reason"), dig(event, "involvedObject", "name")): event for event in notable}
    return [f"event     {event_line(event)}" for event in list(latest.values())[-_MOST_EVENTS:]]
