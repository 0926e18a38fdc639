"""Collects the kubelets' victims, and holds each against the pods that stayed."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass

from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import Timeline, objects
from harness.checkers.eviction.reports import Cause, Report, report_in_event, reports_in_pod
from harness.checkers.eviction.usage import Readings, Sample
from harness.history import Record
from harness.kube.objects import Json, dig, is_terminating, name_of, namespace_of, uid_of
from harness.kube.pods import allocated_spec, effective_resources, is_finished, node_of
from harness.model.eviction import is_exempt, rank
from harness.model.names import path_of

_SAMPLE_SECONDS = 2.0  # the longest pause between samples that still counts as watching the node
_LONGEST_KILL_SECONDS = 30.0  # for a victim known only by its status, which is written after it has died
_ANY_AMOUNT = 1 << 62


@dataclass
class _Victim:
    uid: str
    namespace: str
    noticed: Moment
    reports: list[Report]
    by_event: bool  # events are sent before the kill, and in the order of the decisions

    @property
    def report(self) -> Report:
        """The one that says the most."""
        return min(self.reports, key=lambda report: report.cause)


class Eviction(Checker):
    name = "eviction"
    promise = "each pod that a kubelet evicts under pressure ranked first at the time"
    case = "evictions"
    reads = ("Pod", "Event", "usage")
    can_do_without = ("Event",)

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._memory = _LONGEST_KILL_SECONDS + 4 * self.lag
        self._pods = objects(self._memory, by_uid=True)
        self._samples: defaultdict[str, deque[Sample]] = defaultdict(deque)
        self._victims: dict[str, _Victim] = {}  # of any eviction by a kubelet, under pressure or not
        self._waiting: deque[_Victim] = deque()
        self._gone: deque[tuple[float, str]] = deque()

    def observe(self, record: Record, now: Moment) -> None:
        while self._waiting and self._waiting[0].noticed.at + self.lag < now.at:
            self._judge(self._waiting.popleft())
        while self._gone and self._gone[0][0] < now.at - self._memory:
            self._victims.pop(self._gone.popleft()[1], None)
        body = record.body
        if record.kind == "usage":
            samples = self._samples[body["node"]]
            samples.append(Sample(now.at, body["pods"]))
            while samples[0].at < now.at - self._memory:
                samples.popleft()
        elif record.kind == "Pod":
            self._pods.apply(record, now, opening=self.is_opening(record))
            if reports := reports_in_pod(body):
                self._notice(
                    _Victim(uid_of(body), body["metadata"]["namespace"], now, reports, False), record
                )
            if record.type == "deleted" and uid_of(body) in self._victims:
                self._gone.append((now.at, uid_of(body)))
        elif record.type != "deleted" and (report := report_in_event(body)):
            pod = body["involvedObject"]
            uid, namespace = pod.get("uid", pod["name"]), body["metadata"]["namespace"]
            self._notice(_Victim(uid, namespace, now, [report], True), record)

    def finish(self) -> None:
        while self._waiting:
            self._judge(self._waiting.popleft())

    def _notice(self, victim: _Victim, record: Record) -> None:
        known = self._victims.setdefault(victim.uid, victim)
        if known is not victim:
            known.by_event |= victim.by_event
            known.reports += [report for report in victim.reports if report not in known.reports]
        elif not self.is_opening(record):
            self._waiting.append(victim)

    def _judge(self, victim: _Victim) -> None:
        at, report = victim.noticed.at, victim.report
        if report.cause == Cause.NO_EVICTION:
            return None
        timeline = self._pods.get(victim.namespace, victim.uid)
        pod = next(filter(None, timeline.possible(victim.noticed, self._memory)), None)
        if pod is None:
            return self.inconclusive(
                at, f"the pod {victim.uid} was evicted, and the history does not show it"
            )
        if is_exempt(pod) and report.cause != Cause.UNKNOWN:
            return self.failed(at, f"{path_of(pod)} was evicted though it is a critical or static pod")
        if report.cause == Cause.OWN_LIMIT:
            return self.not_covered("for a pod's own storage limit, which has no ranking")
        if report.resource and self._fails(victim, pod):
            return None
        if report.cause != Cause.SHORTAGE:
            words = report.message[:200]
            return self.inconclusive(
                at, f"{path_of(pod)} was evicted in words that are not understood: {words!r}"
            )
        return self._confirm(victim, pod)

    def _fails(self, victim: _Victim, pod: Json) -> bool:
        """Report the eviction if a pod that surely ran outranked the victim at every time of deciding."""
        at, node = victim.noticed.at, str(node_of(pod))
        resource, message = victim.report.resource, victim.report.message
        earliest = at - self.lag - (0 if victim.by_event else _LONGEST_KILL_SECONDS)
        samples = self._samples_around(node, earliest, at)
        survivors = [other for one in self._pods if (other := self._survivor(one, victim, node, earliest))]
        if not (samples and survivors):
            return False
        readings = Readings(resource, samples)
        exposed = readings.victim(pod, message)
        first = min(survivors, key=lambda other: rank(resource, readings.survivor(other)))
        to_beat = rank(resource, readings.survivor(first))
        if rank(resource, exposed) <= to_beat:
            return False
        lines = _account(readings, pod, message, first, survivors)
        # The kubelet's message quotes a container's memory or disk whenever that is above its request.
        quoted = resource in ("memory", "ephemeral-storage") and len(pod["spec"]["containers"]) == 1
        could_have_grown = not (quoted or readings.saw(pod, since=at))
        if could_have_grown and rank(resource, exposed._replace(usage=_ANY_AMOUNT)) <= to_beat:
            self.inconclusive(at, *lines, "this is not certain: it may have grown after the last sample")
        elif any(self._was_resized(one, victim.noticed, at - earliest) for one in (pod, first)):
            self.inconclusive(at, *lines, "this is not certain: one of them was being resized")
        elif samples[-1].at < at and not _ranks_first_at_any_size(readings, first, rank(resource, exposed)):
            self.inconclusive(at, *lines, "this is not certain: no sample follows the eviction")
        else:
            self.failed(at, *lines)
        return True

    def _was_resized(self, pod: Json, now: Moment, seconds: float) -> bool:
        """The kubelet grants a resize some time between the change of the spec and that of the status."""
        timeline = self._pods.get(namespace_of(pod), uid_of(pod))
        later = (one for moment, one in timeline.versions if moment.position > now.position)
        versions = [one for one in (*timeline.possible(now, seconds), *later) if one and not is_finished(one)]
        sizes = [[*map(effective_resources, (one["spec"], allocated_spec(one)))] for one in versions]
        return any(size != sizes[0] for size in sizes)

    def _confirm(self, victim: _Victim, pod: Json) -> None:
        """A pass takes more than the lack of a failure: the victim must lead every pod that ran beside it."""
        at, node = victim.noticed.at, str(node_of(pod))
        resource, message = victim.report.resource, victim.report.message
        rivals = {
            uid_of(other): (other, one) for one in self._pods if (other := self._rival(one, victim, node))
        }
        if not rivals:
            return self.passed()
        seen = (one.at for one in reversed(self._samples[node]) if one.at <= at and victim.uid in one.pods)
        decided = at if victim.by_event else next(seen, at)
        samples = self._samples_around(node, decided - self.lag, decided)
        if not samples:
            return self.inconclusive(at, f"{path_of(pod)} was evicted while {node}'s usage went unrecorded")
        readings = Readings(resource, samples, measured_by=decided - self.in_flight)
        exposed = rank(resource, readings.victim(pod, message))
        measured = [other for other, _ in rivals.values() if readings.saw(other, since=-math.inf)]

        def least(other: Json) -> tuple[int, ...]:
            seen = readings.survivor(other)
            return rank(resource, seen._replace(usage=_ANY_AMOUNT) if readings.lacks_figure(other) else seen)

        ahead = [other for other in measured if least(other) < exposed]
        for other in ahead:
            if not _ended_by_itself(rivals[uid_of(other)][1], victim.noticed, self.lag):
                lines = _account(readings, pod, message, other, measured)
                return self.inconclusive(
                    at, *lines, "this is not certain: the figures of the time are too few"
                )
        if ahead:
            lines = _account(readings, pod, message, ahead[0], measured)
            return self.excused(at, *lines, f"{name_of(ahead[0])} ended or restarted just then")
        last = Readings(
            resource, [one for one in samples if one.at <= decided and victim.uid in one.pods][-1:] or samples
        )
        sampled = rank(resource, last.victim(pod, message, with_noise=False))
        for other in measured:
            if (
                last.saw(other, since=-math.inf)
                and rank(resource, last.survivor(other, with_noise=False)) < sampled
            ):
                lines = _account(last, pod, message, other, measured)
                return self.excused(at, *lines, "the two are within the range of the samples around it")
        return self.passed()

    def _rival(self, timeline: Timeline[Json], victim: _Victim, node: str) -> Json | None:
        """The pod, if the record has it on the node, and open to eviction, when the victim was noticed."""
        pod = timeline.as_of(victim.noticed.position)
        if pod is None or node_of(pod) != node or is_exempt(pod) or not _is_alive(pod):
            return None
        other = self._victims.get(uid_of(pod))
        return None if other and other.noticed.position <= victim.noticed.position else pod

    def _survivor(self, timeline: Timeline[Json], victim: _Victim, node: str, earliest: float) -> Json | None:
        """The pod, if the kubelet was surely running it, and free to evict it, when it chose the victim."""
        pod = self._rival(timeline, victim, node)
        if pod is None:
            return None
        if later := self._victims.get(uid_of(pod)):
            if not later.by_event:
                return None
        elif _ended_by_itself(timeline, victim.noticed, self.lag):
            return None
        versions = timeline.possible(victim.noticed, victim.noticed.at - earliest)
        sampled = any(one.at <= earliest and uid_of(pod) in one.pods for one in self._samples[node])
        admitted = sampled or all(dig(one, "status", "startTime") for one in versions)
        steady = all(map(_is_alive, versions)) and len(set(map(_restarts, versions))) == 1
        return pod if admitted and steady else None

    def _samples_around(self, node: str, earliest: float, latest: float) -> list[Sample]:
        """Those that bracket the time of the decision, or none if the node was not being watched."""
        samples = self._samples[node]
        before = [sample for sample in samples if earliest - _SAMPLE_SECONDS <= sample.at <= earliest]
        during = [sample for sample in samples if earliest < sample.at <= latest]
        after = [sample for sample in samples if sample.at > latest]
        return [*before[-1:], *during, *after[:1]] if before or during else []


def _ranks_first_at_any_size(readings: Readings, pod: Json, victim_rank: tuple[int, ...]) -> bool:
    return rank(readings.resource, readings.survivor(pod)._replace(usage=1)) < victim_rank


def _account(readings: Readings, victim: Json, message: str, first: Json, others: list[Json]) -> list[str]:
    eviction = f"{node_of(victim)} evicted {path_of(victim)} for {readings.resource}"
    return [f"{eviction}, but {name_of(first)} ranked first", *readings.ranking(victim, message, others)]


def _is_alive(pod: Json | None) -> bool:
    return pod is not None and not is_finished(pod) and not is_terminating(pod)


def _ended_by_itself(timeline: Timeline[Json], now: Moment, lag: float) -> bool:
    """A status may be late in telling that a pod had ended or restarted. A deletion is never late."""
    restarts = min(map(_restarts, timeline.possible(now, lag)))
    for moment, pod in timeline.versions:
        if moment.position >= now.position:
            if pod is None or is_terminating(pod) or reports_in_pod(pod):
                break
            if is_finished(pod) or _restarts(pod) != restarts:
                return True
    return _restarts(timeline.as_of(now.position)) != restarts


def _restarts(pod: Json | None) -> int:
    return sum(one.get("restartCount", 0) for one in dig(pod, "status", "containerStatuses") or ())
