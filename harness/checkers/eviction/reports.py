"""What a kubelet says of an eviction, in an event and in the pod's status."""

import re
from enum import IntEnum, auto
from typing import NamedTuple

from harness.kube.objects import Json, annotations_of, condition_of, dig
from harness.kube.pods import is_finished
from harness.model.eviction import RESOURCES

_SHORTAGE = re.compile(rf"The node was low on resource: ({'|'.join(RESOURCES)})\.")
_OWN_LIMIT = re.compile(
    r"Usage of EmptyDir volume |Pod ephemeral local storage usage exceeds |Container \S+ exceeded its local "
)
_NO_EVICTION = re.compile(
    r"(Pod was rejected: )?The node had condition: "
    r"|Pod was terminated in response to imminent node shutdown"
    r"|Pod was preempted by Kubelet to accommodate a critical pod"
)


class Cause(IntEnum):
    """Of several reports on one pod, the least is believed."""

    SHORTAGE = auto()
    UNKNOWN = auto()
    OWN_LIMIT = auto()
    NO_EVICTION = auto()  # a refusal at admission, a shutdown, or room for a critical pod


class Report(NamedTuple):
    cause: Cause
    message: str
    resource: str = ""  # that ran short, where it is known


def report_in_event(event: Json) -> Report | None:
    """Other programs, such as node autoscalers, write events with this reason too, in other words."""
    source = dig(event, "source", "component") or event.get("reportingComponent") or "kubelet"
    message, starved = event.get("message") or "", annotations_of(event).get("starved_resource", "")
    says_so = (
        (source == "kubelet" and event.get("reason") == "Evicted") or starved or _SHORTAGE.search(message)
    )
    if says_so and dig(event, "involvedObject", "kind") == "Pod":
        return _read(message, starved)
    return None


def reports_in_pod(pod: Json) -> list[Report]:
    """A victim that exits cleanly may end as Succeeded, with only the condition to tell."""
    status, condition = pod.get("status") or {}, condition_of(pod, "DisruptionTarget")
    return [
        _read(holder.get("message") or "")
        for holder, reason in ((status, "Evicted"), (condition, "TerminationByKubelet"))
        if holder.get("reason") == reason
        or (is_finished(pod) and _SHORTAGE.search(holder.get("message") or ""))
    ]


def _read(message: str, starved: str = "") -> Report:
    if shortage := _SHORTAGE.search(message):
        return Report(Cause.SHORTAGE, message, shortage[1])
    if not starved and _OWN_LIMIT.match(message):
        return Report(Cause.OWN_LIMIT, message)
    if not starved and _NO_EVICTION.match(message):
        return Report(Cause.NO_EVICTION, message)
    return Report(Cause.UNKNOWN, message, starved if starved in RESOURCES else "")
