"""Setting each lost request beside what happened to a pod at that moment, and saying what would help."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from harness.findings import Finding
from harness.kube import Json
from harness.kube.objects import Ref, dig, name_of, uid_of
from harness.kube.pods import node_of
from harness.rehearse import kinds
from harness.rehearse.explain.edits import container_edit, patch
from harness.rehearse.explain.words import Explanation
from harness.rehearse.live.traffic import Stream
from harness.rehearse.live.view import Happening, LiveView, What
from harness.wording import listed, shorten

_WATCH_LAG = 0.5  # seconds, as are these
_ROUTING_LAG = 3
_NOTICE = 30  # for a probe to fail, or an unprobed server to listen
_DELAY = 5


class Why(Enum):
    NO_POD = auto()
    POWER = auto()
    CRASH = auto()
    STOP = auto()
    START = auto()
    UNKNOWN = auto()


class Loss(NamedTuple):
    stream: Stream
    ended: float
    error: str
    requests: int  # only so many in a second are described, and the last stands for the rest
    why: Why
    beside: Happening | None
    at: float  # the moment that says which step it belongs to


def losses_of(view: LiveView, stream: Stream) -> Iterator[Loss]:
    own = [each for each in view.happenings if stream.reaches(each.pod)]
    for second in view.seconds[str(stream)]:
        errors = second["errors"]
        for error in errors:
            sent, ended = error["at"] - error["took"], error["at"]
            if ended >= stream.since and sent >= stream.since - _WATCH_LAG:
                count = 1 + (second["failures"] - len(errors)) * (error is errors[-1])
                why, beside = _why(view, own, sent, ended)
                at = max(sent, min(beside.at, ended)) if beside else ended
                yield Loss(stream, ended, error["error"], count, why, beside, at)


def _why(view: LiveView, own: Sequence[Happening], sent: float, ended: float) -> tuple[Why, Happening | None]:
    def nearest(happenings: Sequence[Happening]) -> Happening:
        return min(happenings, key=lambda each: (each.at > ended + _WATCH_LAG, abs(sent - each.at)))

    def is_stopping(each: Happening) -> bool:
        gone = view.gone_at.get(uid_of(each.pod), math.inf)
        return each.what is What.STOPPING and each.at - _WATCH_LAG <= ended and sent <= gone + _ROUTING_LAG

    def lost_power(each: Happening) -> bool:
        cut = view.cut_at.get(node_of(each.pod) or "", math.inf)
        return (
            each.what is not What.READY and cut <= min(each.at, ended) and sent <= each.at + 2 * _ROUTING_LAG
        )

    def went_wrong(each: Happening) -> bool:
        return (
            each.what not in (What.READY, What.STOPPING) and sent - _ROUTING_LAG <= each.at <= ended + _NOTICE
        )

    if emptying := _emptying(own, sent):
        return Why.NO_POD, emptying
    if cut := list(filter(lost_power, own)):
        return Why.POWER, nearest(cut)
    stops = list(filter(is_stopping, own))
    starts = [
        each for each in own if each.what is What.READY and sent - _NOTICE <= each.at <= ended + _WATCH_LAG
    ]
    unprobed = [each for each in starts if not _has(view, each, "readinessProbe")]
    if abrupt := [each for each in stops if not _has(view, each, "lifecycle", "preStop")]:
        return Why.STOP, nearest(abrupt)
    for why, candidates in (
        (Why.CRASH, [each for each in own if went_wrong(each) and (node_of(each.pod) not in view.cut_at)]),
        (Why.START, unprobed),
        (Why.STOP, stops),
        (Why.STOP, list(filter(is_stopping, view.happenings))),  # of something that it calls
        (Why.START, starts),
    ):
        if candidates:
            return why, nearest(candidates)
    return Why.UNKNOWN, None


def _emptying(own: Sequence[Happening], sent: float) -> Happening | None:
    """What took the last Ready pod away, if there was none around then."""
    ready: set[str] = set()
    found = None
    for each in own:
        if each.at > sent + _WATCH_LAG:
            break
        if each.what is What.READY:
            ready.add(uid_of(each.pod))
            found = found if each.at > sent - _WATCH_LAG else None
        elif uid_of(each.pod) in ready:
            ready.remove(uid_of(each.pod))
            found = found if ready else each
    return found


def _has(view: LiveView, happening: Happening, *keys: str) -> bool:
    return any(dig(each, *keys) for each in _containers(view, happening))


def _containers(view: LiveView, happening: Happening) -> list[Json]:
    containers: list[Json] = (view.specs.get(uid_of(happening.pod)) or happening.pod["spec"])["containers"]
    return [each for each in containers if each.get("ports")] or containers


def explain_losses(
    view: LiveView, ref: Ref, losses: Sequence[Loss], tallies: Sequence[str], *, lasting: bool
) -> Finding:
    """The figures say what kinds of loss there are. How many requests it hits differs from run to run."""
    counts: Counter[Why] = Counter()
    for loss in losses:
        counts[loss.why] += loss.requests
    why = Why.NO_POD if Why.NO_POD in counts else counts.most_common(1)[0][0]
    first = next(loss for loss in losses if loss.why is why)
    explanation = _explain(view, first)
    cause = f"Lost {listed(tallies)}. {explanation.cause} The error: {shorten(first.error, 120).rstrip('.')}."
    figures = {"disruptions": 1}
    if why is Why.NO_POD:
        figures["outages"] = 1
    if any(
        each.why is Why.START and each.beside and not _has(view, each.beside, "readinessProbe")
        for each in losses
    ):
        figures["unprobed_starts"] = 1
    if lasting:
        cause += " Requests still failed once the cluster had settled."
        figures["lasting"] = 1
    return explanation._replace(cause=cause, evidence=first.error).finding(
        kinds.REQUESTS_LOST, ref, "", **figures
    )


def _explain(view: LiveView, loss: Loss) -> Explanation:
    if not (beside := loss.beside):
        return Explanation(
            "No pod started or stopped around then.", "see what the step changes about the Service"
        )
    name, gap = name_of(beside.pod), loss.ended - beside.at
    when = f"One failed {abs(gap):.1f}s {'after' if gap >= 0 else 'before'} {name}"
    match loss.why:
        case Why.NO_POD:
            return Explanation(
                f"{when} ceased to be Ready, which left the Service with no pod.",
                "keep a pod Ready throughout: run two or more, spread them, give them a PodDisruptionBudget, "
                "and roll with maxUnavailable: 0",
            )
        case Why.POWER:
            return Explanation(
                f"They went to {name} when {node_of(beside.pod)} had failed. Here the Service drops such "
                "a pod at once; a real control plane takes most of a minute to notice.",
                "have clients retry, since no manifest can prevent this",
            )
        case Why.CRASH:
            verb = {What.CRASHED: "to have crashed", What.EVICTED: "to be evicted"}.get(
                beside.what, "not to be Ready"
            )
            return Explanation(f"{when} was seen {verb}.", "see why that pod failed")
        case Why.START if _has(view, beside, "readinessProbe"):
            return Explanation(
                f"{when} became Ready.", "make its readiness probe pass only once it can serve"
            )
        case Why.START:
            return Explanation(
                f"{when} started. With no readiness probe, it is sent requests before it can answer them.",
                "give it a readiness probe",
            )
    if _has(view, beside, "lifecycle", "preStop"):
        return Explanation(
            f"{when} began to stop, in spite of its preStop hook.",
            "make the hook wait longer, within terminationGracePeriodSeconds, and have the server finish "
            "open requests when it is told to stop",
        )
    delay = {"sleep": {"seconds": _DELAY}}
    edits = [
        container_edit(beside.pod, each["name"], "lifecycle", "preStop", to=delay)
        for each in _containers(view, beside)
    ]
    has_time = beside.pod["spec"]["terminationGracePeriodSeconds"] > _DELAY
    return Explanation(
        f"{when} began to stop. A pod is told to stop while requests are under way or being sent to it.",
        f"delay its shutdown with a preStop sleep{', within a longer grace period' * (not has_time)}, "
        "and have the server finish open requests when it is told to stop"
        + ". It has no readiness probe either"
        * (not _has(view, beside, "readinessProbe")),
        patches=(patch(f"sleep {_DELAY} seconds before stopping", *edits),) * has_time,
    )
