"""Armada's jobs, each by itself: the order of their events, and who may be a victim."""

from collections import defaultdict

from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.history import Record
from harness.kube.objects import Json

ENDS = ("succeeded", "failed", "cancelled")

_NEXT: dict[str, dict[str, str]] = {
    "unknown": {"submitted": "submitted"},
    "submitted": {"queued": "waiting"},
    "waiting": {"leased": "leased", "queued": "waiting", "failed": "ended", "cancelled": "ended"},
    "leased": {"lease_returned": "waiting", "lease_expired": "expired", "preempted": "preempted"}
    | dict.fromkeys(ENDS, "ended"),
    "expired": {"failed": "ended"},
    "preempted": {"failed": "ended"},
    "ended": {},
}
_REQUESTS = ("preempting", "cancelling", "reprioritizing", "reprioritized")  # a user may ask at any time
_FROM_EXECUTOR = ("pending", "running")  # may come late, or not at all


class ArmadaLifeCycles(Checker):
    name = "armada-life-cycles"
    promise = "An Armada job starts only when leased, ends once, and fails for good when preempted"
    case = "jobs"
    reads = ("armada",)

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._states: dict[str, str] = {}
        self._events: dict[str, list[str]] = defaultdict(list)
        self._preempted_at: dict[str, float] = {}

    def observe(self, record: Record, now: Moment) -> None:
        job, event = record.body.get("job"), record.body["event"]
        if job is None or (state := self._states.get(job, "unknown")) == "illegal":
            return
        events = self._events[job]
        if event in _REQUESTS or event in _FROM_EXECUTOR:
            legal = "leased" in events if event in _FROM_EXECUTOR else bool(events)
            after = state if legal else "illegal"
        elif any(event in moves for moves in _NEXT.values()):
            after = _NEXT[state].get(event, "illegal")
        else:
            self.inconclusive(now.at, f"job {job} had an event that is not understood: {event}")
            return
        if record.body.get("preemption") and state != "preempted":
            after, event = "illegal", "failed by a preemption"
        events.append(event)
        self._states[job] = after
        if after == "preempted":
            self._preempted_at.setdefault(job, now.at)
        if after == "illegal":
            self.failed(now.at, f"job {job} cannot be {event} at this point", f"events: {', '.join(events)}")

    def finish(self) -> None:
        for job, state in self._states.items():
            if state == "preempted":
                self.inconclusive(self._preempted_at[job], f"job {job} was preempted, and not seen to fail")
            elif state != "illegal":
                self.passed()


class ArmadaVictims(Checker):
    name = "armada-victims"
    promise = "Armada never preempts a job of a non-preemptible class"
    case = "preemptions"
    reads = ("armada",)

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._submissions: dict[str, Json] = {}

    def observe(self, record: Record, now: Moment) -> None:
        note = record.body
        if note["event"] == "submitted":
            self._submissions[note["job"]] = note
        elif note["event"] == "preempted":
            submission = self._submissions.get(note["job"], {})
            if submission.get("preemptible") is None:
                self.inconclusive(now.at, f"job {note['job']} was preempted, and its class is not known")
            elif submission["preemptible"]:
                self.passed()
            else:
                self.failed(
                    now.at, f"job {note['job']} of class {submission['class']} was preempted", note["reason"]
                )
