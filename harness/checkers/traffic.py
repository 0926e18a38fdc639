"""A load reaches its rate, and loses no more requests than it may."""

import math
from dataclasses import dataclass, field

from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage, is_outage
from harness.checkers.core.order import Moment
from harness.history import Record
from harness.kube.objects import Json, is_terminating, name_of, uid_of
from harness.terminal import table

_SHARE_OF_RATE = 0.8
_LONGEST_SILENCE = 2.5  # seconds; an outage shorter than this could otherwise pass unseen
_ERRORS_SHOWN = 5
_NEAR_SECONDS = 5
_WATCH_LAG_SECONDS = 0.25


@dataclass
class _Run:
    name: str
    rate: float
    workload: str | None
    max_failures: int | None
    start: float
    heard_at: float
    stop: float | None = None
    excused: float = 0  # seconds
    requests: int = 0
    failures: int = 0
    first_failure: float | None = None
    errors: list[Json] = field(default_factory=list)
    silence: tuple[float, float] = (0, 0)  # the longest: its length and its start

    @property
    def lost_too_many(self) -> bool:
        return self.max_failures is not None and self.failures > self.max_failures


class Traffic(Checker):
    name = "traffic"
    promise = "a load reaches its rate, and loses no more requests than it may"
    case = "loads"
    reads = ("load", "load-run", "fault", "Pod")
    can_do_without = ("Pod",)

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._runs: dict[str, _Run] = {}
        self._ended: set[str] = set()
        self._outage_began = math.inf
        self._stops: dict[str, tuple[float, str]] = {}  # when each pod under load began to stop, by uid

    def observe(self, record: Record, now: Moment) -> None:
        body = record.body
        if record.kind == "Pod":
            if is_terminating(body) and any(_serves(name_of(body), run) for run in self._runs.values()):
                self._stops.setdefault(uid_of(body), (record.at, name_of(body)))
        elif record.kind == "fault":
            if is_outage(body):
                self._note_outage(record.at, body["phase"])
        elif record.kind == "load":
            if run := self._runs.get(body["name"]):
                _count(run, body)
            elif body["name"] not in self._ended:
                self._ended.add(body["name"])
                self.inconclusive(record.at, f"{body['name']} sent requests, and its start is not on record")
        elif body["phase"] == "start":
            name, rate, workload = body["name"], body["rate"], body["workload"]
            if namesake := self._runs.get(name):
                self._abandon(namesake, record.at)
            self._runs[name] = _Run(name, rate, workload, body["max_failures"], record.at, record.at)
        elif body["name"] in self._runs and body["phase"] == "stop":
            self._runs[body["name"]].stop = record.at
        elif run := self._runs.pop(body["name"], None):
            self._ended.add(run.name)
            self._judge(run, complete=body["complete"])

    def finish(self) -> None:
        for run in self._runs.values():
            self._judge(run, complete=False)

    def _note_outage(self, at: float, phase: str) -> None:
        """A load on the API cannot be expected to keep its rate while the API server is held down."""
        if phase == "start":
            self._outage_began = at
            return
        for run in self._runs.values():
            if run.workload is None and run.stop is None:
                run.excused += max(at - max(self._outage_began, run.start), 0)
        self._outage_began = math.inf

    def _abandon(self, run: _Run, at: float) -> None:
        """Notes carry only a name, so from here on this load's cannot be told from its namesake's."""
        if run.lost_too_many:
            self._judge(run, complete=False)
        else:
            self.inconclusive(at, f"two loads at once are called {run.name}: give each its own `name`")

    def _judge(self, run: _Run, *, complete: bool) -> None:
        if run.lost_too_many:
            headline = (
                f"{run.name} lost {run.failures} of {run.requests} requests; it may lose {run.max_failures}"
            )
            rows = [(f"+{e['at']:.2f}s", e["error"][:70], self._nearest_stop(run, e)) for e in run.errors]
            return self.failed(run.first_failure or run.start, headline, *table(rows))
        if not complete or run.stop is None:
            return self.inconclusive(run.heard_at, f"{run.name} ended before the test had finished with it")
        seconds = run.stop - run.start - run.excused
        if run.requests < _SHARE_OF_RATE * run.rate * seconds:
            reached = f"{run.requests / seconds:.1f} requests a second, of {run.rate:g}"
            return self.inconclusive(run.start, f"{run.name} reached only {reached}: add users or workers")
        length, since = max(run.silence, (run.stop - run.heard_at, run.heard_at))
        if run.max_failures is not None and length > max(_LONGEST_SILENCE * self.in_flight, 3 / run.rate):
            return self.inconclusive(since, f"no request of {run.name} ended for {length:.1f}s")
        if not run.requests or run.failures >= run.requests:
            first = f": {run.errors[0]['error'][:70]}" if run.errors else ""
            return self.inconclusive(
                run.start, f"none of {run.name}'s {run.requests} requests succeeded{first}"
            )
        if run.requests < _SHARE_OF_RATE * run.rate * (run.stop - run.start):
            down = f"the API server was down on purpose for {run.excused:.1f}s"
            return self.excused(run.start, f"{run.name} reached its rate only while it could: {down}")
        return self.passed()

    def _nearest_stop(self, run: _Run, error: Json) -> str:
        at, reach = error["at"], error.get("took", 0) + _NEAR_SECONDS
        near = [
            (max(at - stopped, 0), pod)
            for stopped, pod in self._stops.values()
            if _serves(pod, run) and -_WATCH_LAG_SECONDS <= at - stopped <= reach
        ]
        return "{:.2f}s after {} began to stop".format(*min(near)) if near else ""


def _serves(pod: str, run: _Run) -> bool:
    return run.workload is not None and pod.startswith(f"{run.workload}-")


def _count(run: _Run, second: Json) -> None:
    run.requests += second["requests"]
    run.failures += max(second["failures"], len(second["errors"]))
    run.errors += second["errors"][: _ERRORS_SHOWN - len(run.errors)]
    if second["failures"] and run.first_failure is None:
        run.first_failure = second["errors"][0]["at"] if second["errors"] else second["from"]
    if second["requests"]:
        # A slow request was on watch from when it was sent.
        unwatched = second["from"] - second["p95_ms"] / 1000 - run.heard_at
        run.silence = max(run.silence, (unwatched, run.heard_at))
        run.heard_at = second["until"]
