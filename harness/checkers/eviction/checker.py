"""Collects the kubelets' victims, and holds each against the pods that stayed."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass

from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import Timeline, objects
from harness.checkers.eviction.usage import Readings, Sample
from harness.history import Record
from harness.kube.objects import Json, condition_of, dig, is_terminating, name_of, uid_of
from harness.kube.pods import is_finished, node_of
from harness.model.eviction import RESOURCES, is_exempt, rank
from harness.model.names import path_of

_SHORTAGE = re.compile(rf"The node was low on resource: ({'|'.join(RESOURCES)})\.")
_SAMPLE_SECONDS = 2.0  # the longest pause between samples that still counts as watching the node
_LONGEST_KILL_SECONDS = 30.0  # for a victim known only by its status, which is written after it has died
_ANY_AMOUNT = 1 << 62


@dataclass
class _Victim:
    uid: str
    namespace: str
    noticed: Moment
    message: str
    by_event: bool  # events are sent before the kill, and in the order of the decisions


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
            if message := _eviction_message(body):
                self._notice(
                    _Victim(uid_of(body), body["metadata"]["namespace"], now, message, False), record
                )
            if record.type == "deleted" and uid_of(body) in self._victims:
                self._gone.append((now.at, uid_of(body)))
        elif body.get("reason") == "Evicted" and record.type != "deleted":
            pod = body["involvedObject"]
            uid, namespace = pod.get("uid", pod["name"]), body["metadata"]["namespace"]
            self._notice(_Victim(uid, namespace, now, body.get("message", ""), True), record)

    def finish(self) -> None:
        while self._waiting:
            self._judge(self._waiting.popleft())

    def _notice(self, victim: _Victim, record: Record) -> None:
        known = self._victims.setdefault(victim.uid, victim)
        if known is not victim:
            known.by_event |= victim.by_event
        elif not self.is_opening(record) and _SHORTAGE.search(victim.message):
            self._waiting.append(victim)

    def _judge(self, victim: _Victim) -> None:
        at = victim.noticed.at
        timeline = self._pods.get(victim.namespace, victim.uid)
        pod = next(filter(None, timeline.possible(victim.noticed, self._memory)), None)
        if pod is None:
            return self.inconclusive(
                at, f"the pod {victim.uid} was evicted, and the history does not show it"
            )
        if is_exempt(pod):
            return self.failed(at, f"{path_of(pod)} was evicted though it is a critical or static pod")
        earliest = at - self.lag - (0 if victim.by_event else _LONGEST_KILL_SECONDS)
        survivors = [
            other for one in self._pods if (other := self._survivor(one, victim, str(node_of(pod)), earliest))
        ]
        if not survivors:
            return self.passed()
        samples = self._samples_around(str(node_of(pod)), earliest, at)
        if not samples:
            return self.inconclusive(
                at, f"{path_of(pod)} was evicted while {node_of(pod)}'s usage went unrecorded"
            )
        return self._compare(victim, pod, survivors, samples)

    def _compare(self, victim: _Victim, pod: Json, survivors: list[Json], samples: list[Sample]) -> None:
        at = victim.noticed.at
        resource = _SHORTAGE.findall(victim.message)[0]
        readings = Readings(resource, samples)
        exposed = readings.victim(pod, victim.message)
        first, *_ = sorted(survivors, key=lambda other: rank(resource, readings.survivor(other)))
        to_beat = rank(resource, readings.survivor(first))
        if rank(resource, exposed) <= to_beat:
            return self.passed()
        lines = [
            f"{node_of(pod)} evicted {path_of(pod)} for {resource}, but {name_of(first)} ranked first",
            *readings.ranking(pod, victim.message, survivors),
        ]
        # The kubelet's message quotes a container's memory or disk whenever that is above its request.
        quoted = resource in ("memory", "ephemeral-storage") and len(pod["spec"]["containers"]) == 1
        could_have_grown = not (quoted or readings.saw(pod, since=at))
        if could_have_grown and rank(resource, exposed._replace(usage=_ANY_AMOUNT)) <= to_beat:
            return self.inconclusive(
                at, *lines, "this is not certain: it may have grown after the last sample"
            )
        if samples[-1].at < at and not _ranks_first_at_any_size(readings, first, rank(resource, exposed)):
            return self.inconclusive(at, *lines, "this is not certain: no sample follows the eviction")
        return self.failed(at, *lines)

    def _survivor(self, timeline: Timeline[Json], victim: _Victim, node: str, earliest: float) -> Json | None:
        """The pod, if the kubelet was surely running it, and free to evict it, when it chose the victim."""
        pod = timeline.as_of(victim.noticed.position)
        if pod is None or node_of(pod) != node or is_exempt(pod):
            return None
        versions = timeline.possible(victim.noticed, victim.noticed.at - earliest)
        if later := self._victims.get(uid_of(pod)):
            if not (later.by_event and later.noticed.position > victim.noticed.position):
                return None
        else:
            versions.append(timeline.latest)  # a status may be late in telling that the pod had ended
        alive = all(one and not is_finished(one) and not is_terminating(one) for one in versions)
        admitted = all(dig(one, "status", "startTime") for one in versions)
        return pod if alive and admitted and len(set(map(_restarts, versions))) == 1 else None

    def _samples_around(self, node: str, earliest: float, latest: float) -> list[Sample]:
        """Those that bracket the time of the decision, or none if the node was not being watched."""
        samples = self._samples[node]
        before = [sample for sample in samples if earliest - _SAMPLE_SECONDS <= sample.at <= earliest]
        during = [sample for sample in samples if earliest < sample.at <= latest]
        after = [sample for sample in samples if sample.at > latest]
        return [*before[-1:], *during, *after[:1]] if before or during else []


def _ranks_first_at_any_size(readings: Readings, pod: Json, victim_rank: tuple[int, ...]) -> bool:
    return rank(readings.resource, readings.survivor(pod)._replace(usage=1)) < victim_rank


def _eviction_message(pod: Json) -> str | None:
    """A victim that exits cleanly may end as Succeeded, with only the condition to tell."""
    status = pod.get("status") or {}
    if status.get("reason") == "Evicted":
        return str(status.get("message", "evicted"))
    condition = condition_of(pod, "DisruptionTarget")
    return condition.get("message") if condition.get("reason") == "TerminationByKubelet" else None


def _restarts(pod: Json | None) -> int:
    return sum(one.get("restartCount", 0) for one in dig(pod, "status", "containerStatuses") or ())
