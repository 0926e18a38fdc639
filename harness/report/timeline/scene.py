"""Reduce a history, in one pass, to what can be drawn."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from harness.errors import HarnessError
from harness.history import Record, State
from harness.kube import Json
from harness.kube.objects import condition_of, dig, has_condition
from harness.kube.quantity import parse_quantity
from harness.report.timeline.lives import PodHistory

_PRESSURES = {
    "MemoryPressure": "memory pressure",
    "DiskPressure": "disk pressure",
    "PIDPressure": "PID pressure",
}
NOT_READY = "not ready"
CORDONED = "cordoned"
DELETED = "deleted"


@dataclass
class Span:
    name: str
    target: str
    start: float
    end: float | None = None  # None: it outlasted the history

    def __str__(self) -> str:
        return f"{self.name} ({self.target})" if self.target else self.name


@dataclass(frozen=True)
class Reading:
    """A figure, and the line that it should not cross."""

    at: float
    value: float
    limit: float


@dataclass(frozen=True)
class Remark:
    """Something said about a subject at one moment."""

    at: float
    subject: str
    text: str = ""
    took: float = 0  # for a failed request, which ends `at`


@dataclass(frozen=True)
class Second:
    """One second of one load."""

    start: float
    end: float
    requests: int
    failures: int
    p50: float
    p95: float
    errors: list[Remark]


@dataclass
class Scene:
    end: float = 0
    lives: dict[str, PodHistory] = field(default_factory=dict)
    faults: list[Span] = field(default_factory=list)
    troubles: list[Span] = field(default_factory=list)  # of nodes
    loads: dict[str, list[Second]] = field(default_factory=lambda: defaultdict(list))
    served_by: dict[str, str] = field(default_factory=dict)  # the workload behind each load
    memory: dict[str, list[Reading]] = field(default_factory=lambda: defaultdict(list))
    budgets: dict[tuple[str, str], list[Reading]] = field(default_factory=lambda: defaultdict(list))
    quotas: dict[tuple[str, str, str], list[Reading]] = field(default_factory=lambda: defaultdict(list))
    refusals: list[Remark] = field(default_factory=list)  # of a controller's pods
    refused_evictions: list[Remark] = field(default_factory=list)
    default_classes: list[Remark] = field(default_factory=list)
    gaps: list[Remark] = field(default_factory=list)
    aborts: list[Remark] = field(default_factory=list)


def read_scene(records: Iterable[Record]) -> Scene:
    reader = _Reader()
    for record in records:
        reader.take(record)
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self._scene = Scene()
        self._state = State()
        self._open_troubles: dict[str, dict[str, Span]] = defaultdict(dict)
        self._takers = {
            "Pod": self._pod,
            "Node": self._node,
            "Event": self._event,
            "PodDisruptionBudget": self._budget,
            "ResourceQuota": self._quota,
            "PriorityClass": self._priority_class,
            "fault": self._fault,
            "load": self._load,
            "load-run": self._load_run,
            "usage": self._usage,
            "eviction": self._eviction,
            "abort": self._abort,
        }

    def take(self, record: Record) -> None:
        self._scene.end = max(self._scene.end, record.at)
        try:
            self._state.apply(record)
            if record.type != "gap" and (taker := self._takers.get(record.kind)):
                taker(record)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            where = f"the {record.kind} record at +{record.at:.1f}s"
            raise HarnessError(f"{where} is malformed: {error!r}") from error

    def finish(self) -> Scene:
        lives = self._scene.lives
        self._scene.gaps = [
            Remark(gap.at, gap.kind, str(gap.body.get("reason", ""))) for gap in self._state.gaps
        ]
        for victim, (preemptor, *_) in self._state.preemptors.items():
            if victim in lives and preemptor in lives:
                lives[victim].preemptor = preemptor
        self._scene.lives = {
            uid: life for uid, life in lives.items() if not (life.inherited and life.ended == life.born)
        }
        return self._scene

    def _pod(self, record: Record) -> None:
        uid, lives = record.body["metadata"]["uid"], self._scene.lives
        if uid not in lives:
            lives[uid] = PodHistory.begin(
                record.body, inherited=record.type == "listed" and not self._state.gaps
            )
        lives[uid].observe(record.at, record.body, deleted=record.type == "deleted")

    def _node(self, record: Record) -> None:
        name = record.body["metadata"]["name"]
        current = [DELETED] if record.type == "deleted" else _troubles(record.body)
        spans = self._open_troubles[name]
        for trouble in spans.keys() - current:
            spans.pop(trouble).end = record.at
        for trouble in current:
            if trouble not in spans:
                spans[trouble] = Span(trouble, name, record.at)
                self._scene.troubles.append(spans[trouble])

    def _event(self, record: Record) -> None:
        event = record.body
        subject, message = event.get("involvedObject", {}), event.get("message") or ""
        if event.get("reason") == "FailedCreate" and record.type in ("added", "modified"):
            self._scene.refusals.append(Remark(record.at, subject.get("name", ""), message))

    def _budget(self, record: Record) -> None:
        metadata, status = record.body["metadata"], record.body.get("status", {})
        if status.get("expectedPods") and record.type != "deleted":
            reading = Reading(record.at, status.get("currentHealthy", 0), status.get("desiredHealthy", 0))
            self._scene.budgets[metadata.get("namespace", ""), metadata["name"]].append(reading)

    def _quota(self, record: Record) -> None:
        metadata, status = record.body["metadata"], record.body.get("status", {})
        for resource, hard in status.get("hard", {}).items():
            used = status.get("used", {}).get(resource, "0")
            reading = Reading(record.at, float(parse_quantity(used)), float(parse_quantity(hard)))
            self._scene.quotas[metadata.get("namespace", ""), metadata["name"], resource].append(reading)

    def _priority_class(self, record: Record) -> None:
        if record.type == "added" and record.body.get("globalDefault"):
            name = record.body["metadata"]["name"]
            self._scene.default_classes.append(Remark(record.at, name, str(record.body.get("value", 0))))

    def _fault(self, record: Record) -> None:
        name, target = str(record.body["name"]), str(record.body.get("target") or "")
        if record.body["phase"] == "start":
            self._scene.faults.append(Span(name, target, record.at))
            return
        for span in self._scene.faults:
            if (span.name, span.target, span.end) == (name, target, None):
                span.end = record.at
                break

    def _load(self, record: Record) -> None:
        body = record.body
        errors = [
            Remark(float(e["at"]), str(e["request"]), str(e["error"]), float(e.get("took", 0)))
            for e in body.get("errors", ())
        ]
        start, end = float(body.get("from", record.at - 1)), float(body.get("until", record.at))
        counts = int(body["requests"]), int(body["failures"])
        latencies = float(body["p50_ms"]), float(body["p95_ms"])
        self._scene.loads[str(body["name"])].append(Second(start, end, *counts, *latencies, errors))

    def _load_run(self, record: Record) -> None:
        if workload := record.body.get("workload"):
            self._scene.served_by[record.body["name"]] = workload

    def _usage(self, record: Record) -> None:
        # The kubelet watches both the node's memory and the pods' share of it, and acts on the tighter.
        readings = [
            Reading(record.at, signal["available"], signal.get("threshold") or 0)
            for signal in filter(None, map(record.body.get, ("memory", "allocatableMemory")))
        ]
        if readings:
            tightest = min(readings, key=lambda reading: reading.value - reading.limit)
            self._scene.memory[record.body["node"]].append(tightest)

    def _eviction(self, record: Record) -> None:
        if record.body.get("status") == 429 and record.body.get("by_budget", True):
            self._scene.refused_evictions.append(Remark(record.at, str(record.body.get("name", ""))))

    def _abort(self, record: Record) -> None:
        self._scene.aborts.append(Remark(record.at, "", str(record.body.get("reason", ""))))


def _troubles(node: Json) -> list[str]:
    troubles = [words for kind, words in _PRESSURES.items() if has_condition(node, kind)]
    if condition_of(node, "Ready").get("status", "True") != "True":
        troubles.append(NOT_READY)
    if dig(node, "spec", "unschedulable"):
        troubles.append(CORDONED)
    return troubles
