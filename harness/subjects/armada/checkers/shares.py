"""A queue within its fair share loses nothing to fair-share preemption.

The scheduler itself publishes leases and ends, so its view of the jobs is on record. That of nodes may lag.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.history import Record
from harness.kube.objects import Json, dig, has_condition, labels_of, name_of, uid_of
from harness.kube.pods import effective_resources, is_finished, node_of, total
from harness.kube.quantity import Amounts, parse_amounts
from harness.subjects.armada.checkers.jobs import ENDS

_RESOURCES = ("cpu", "memory", "ephemeral-storage", "nvidia.com/gpu")
_LEAST_CHARGE = parse_amounts({"cpu": "1", "memory": "200Mi"})
_FAIR_SHARE = "using fair share preemption"
_OTHER_REASONS = ("using urgency preemption", "due to the job failing to reschedule")
_ROUND_SECONDS = 0.25  # within which the events of one round are stamped
_UNSHARED = Fraction(1, 100)  # Armada stops handing out spare share at this


@dataclass
class _Stay:
    """Amounts that count for `owner` from one time to another."""

    owner: str
    amounts: Amounts
    start: float
    end: float = math.inf


class _Position(NamedTuple):
    is_over: bool  # its share
    figures: str


def _during(stays: Iterable[_Stay], start: float, end: float) -> dict[str, list[Amounts]]:
    found: dict[str, list[Amounts]] = defaultdict(list)
    for stay in stays:
        if stay.start <= end and stay.end >= start:
            found[stay.owner].append(stay.amounts)
    return found


class ArmadaShares(Checker):
    name = "armada-fair-share"
    promise = "Armada takes nothing by fair share from a queue that is within its share"
    case = "fair-share preemptions"
    reads = ("armada", "Node", "Pod")

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._queues: dict[str, Json] = {}
        self._demands: dict[str, _Stay] = {}  # by job, on the server's clock
        self._leases: defaultdict[str, list[_Stay]] = defaultdict(list)
        self._offers: dict[str, list[_Stay]] = defaultdict(list)  # by node, on the history's clock
        self._charges: dict[str, _Stay] = {}  # by the uid of a pod that is not Armada's
        self._queues_with_pods: set[str] = set()
        self._preemptions: list[Record] = []
        self._asked: set[str] = set()  # queues in which a user asked for a preemption
        self._stops: list[float] = []  # the time of each preemption

    def observe(self, record: Record, now: Moment) -> None:
        if record.kind == "Node":
            self._see_node(record)
        elif record.kind == "Pod":
            self._see_pod(record)
        else:
            self._see_note(record)

    def _see_node(self, record: Record) -> None:
        node, spec = record.body, record.body.get("spec", {})
        is_open = has_condition(node, "Ready") and record.type != "deleted"
        closed = not is_open or spec.get("unschedulable") or spec.get("taints")
        offer = {} if closed else parse_amounts(dig(node, "status", "allocatable"))
        stays = self._offers[name_of(node)]
        if not stays:
            stays.append(_Stay(name_of(node), offer if self.is_opening(record) else {}, -math.inf))
        if stays[-1].amounts != offer:
            stays[-1].end = record.at
            stays.append(_Stay(name_of(node), offer, record.at))

    def _see_pod(self, record: Record) -> None:
        pod, uid = record.body, uid_of(record.body)
        over = record.type == "deleted" or is_finished(pod)
        if queue := labels_of(pod).get("armada_queue_id"):
            if not over:
                self._queues_with_pods.add(queue)
        elif uid in self._charges:
            if over:
                self._charges[uid].end = min(self._charges[uid].end, record.at)
        elif not over and (node := node_of(pod)):
            self._charges[uid] = _Stay(node, effective_resources(pod["spec"]), record.at)

    def _see_note(self, record: Record) -> None:
        note, event, job = record.body, record.body["event"], record.body.get("job", "")
        if event == "queue":
            self._queues[note["queue"]] = note
        elif event == "submitted":
            self._demands[job] = _Stay(note["queue"], parse_amounts(note["requests"]), note["time"])
        elif event == "leased" and job in self._demands:
            self._leases[job].append(_Stay(note["queue"], self._demands[job].amounts, note["time"]))
        elif event in (*ENDS, "lease_returned"):
            demand = [self._demands[job]] if event in ENDS and job in self._demands else []
            for stay in (*demand, *self._leases.get(job, ())):
                stay.end = min(stay.end, note["time"])
        elif event == "preempting":
            self._asked.add(note["queue"])
        elif event == "preempted":
            self._stops.append(note["time"])
            reason = note.get("reason", "")
            if _FAIR_SHARE in reason:
                self._preemptions.append(record)
            elif not self._is_understood(reason, note["queue"]):
                self.inconclusive(
                    record.at, f"job {job} was preempted for a reason that is not understood: {reason!r}"
                )

    def _is_understood(self, reason: str, queue: str) -> bool:
        by_user = queue in self._asked and not reason.startswith("Preempted by scheduler")
        return by_user or any(words in reason for words in _OTHER_REASONS)

    def finish(self) -> None:
        involved = self._queues_with_pods | {stay.owner for stay in self._demands.values()}
        strangers = sorted(involved - self._queues.keys())
        for record in self._preemptions:
            if strangers or record.body["job"] not in self._leases or self.about.get("scope") == "namespaces":
                unseen = f"queue {strangers[0]}" if strangers else "the rest of the pool"
                self.inconclusive(record.at, f"shares cannot be worked out: {unseen} is not on record")
            else:
                self._judge(record)

    def _judge(self, record: Record) -> None:
        queue, time, at = record.body["queue"], record.body["time"], record.at
        lag = self._queues[queue]["lag"]
        # The victims of one round all held their room when it began.
        began = min(one for one in self._stops if time - _ROUND_SECONDS * self.in_flight <= one <= time)
        recorded = self._position(queue, began, self._least_pool(at, at))
        if recorded.is_over:
            return self.passed()
        lines = [f"queue {queue} lost job {record.body['job']} while within its share", recorded.figures]
        ends = {stay.end for stay in self._demands.values() if time - lag <= stay.end <= time}
        racing = (one for one in ends if one >= began - _ROUND_SECONDS * self.in_flight)
        pool = self._least_pool(at - lag - self.in_flight, at + self.in_flight)
        if any(self._position(queue, one, pool).is_over for one in (began, *racing)):
            return self.excused(at, *lines, "a node changed or a job ended while the round was under way")
        pool = self._least_pool(at - lag - self.lag, at + self.lag)
        if any(self._position(queue, one, pool).is_over for one in (time, *ends)):
            return self.inconclusive(at, *lines, "this is not certain: a stale view would explain it")
        return self.failed(at, *lines)

    def _position(self, queue: str, time: float, pool: Amounts) -> _Position:
        leases = (stay for stays in self._leases.values() for stay in stays)
        usage = _share(_during(leases, time, time)[queue], pool)
        demands = {
            name: _share(jobs, pool) for name, jobs in _during(self._demands.values(), time, time).items()
        }
        # The queue is within its share if every other could have as much, weight for weight, or all it wants.
        factor = {name: Fraction(str(self._queues[name]["factor"])) for name in (queue, *demands)}
        equal = {name: usage * factor[queue] / factor[name] for name in demands}
        needed = sum(min(equal[name], demands[name]) for name in demands)
        wanted = ", ".join(f"{name} {float(demand):.0%}" for name, demand in sorted(demands.items()))
        figures = f"it held {float(usage):.0%} of the pool; the queues wanted: {wanted}"
        return _Position(sum(equal.values()) > 1 and needed > 1 - _UNSHARED, figures)

    def _least_pool(self, start: float, end: float) -> Amounts:
        charges = _during(self._charges.values(), start, end)
        pool: Amounts = dict.fromkeys(_RESOURCES, Fraction())
        for node, stays in self._offers.items():
            offers, charge = _during(stays, start, end)[node], total(charges[node])
            for resource in _RESOURCES:
                taken = max(charge.get(resource, 0), _LEAST_CHARGE.get(resource, 0))
                pool[resource] += max(min(offer.get(resource, 0) for offer in offers) - taken, 0)
        return pool


def _share(jobs: list[Amounts], pool: Amounts) -> Fraction:
    """The dominant share; of a resource that the pool may have lacked, more than all."""
    used = total(jobs)
    shares = (used[name] / pool[name] if pool[name] else Fraction(2) for name in pool if used.get(name))
    return max(shares, default=Fraction())
