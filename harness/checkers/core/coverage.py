"""What a history could not see."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from harness.findings import Finding
from harness.history import Record
from harness.kube.objects import Json, uid_of
from harness.kube.resources import EVERY_KIND
from harness.verdict import Verdict

_PROMISE = "the history misses nothing"
_SKEW_SECONDS = 1.0  # one watch may be this far behind another when the record stops
_RECOVERY_SECONDS = 60.0  # components retry a lost API server with a backoff of up to 30 s, plus jitter
_RELIST_SECONDS = 10.0  # our own watches retry twice a second, while the server fills its caches
_STAMPING_SECONDS = 3.0  # from a watch's hearing of a change to its record
_SHOWN = 10


def is_outage(fault: Json) -> bool:
    """Whether a `fault` note is about the API server being held down."""
    return fault.get("target") == "kube-apiserver"


@dataclass(eq=False)
class _Gap:
    kind: str
    since: float
    until: float
    reason: str
    unlisted: set[str]  # the objects that were there before it, and that nothing has accounted for since
    heard: float  # when the last record of its kind came

    def __str__(self) -> str:
        if self.kind == EVERY_KIND:
            return f"nothing is recorded after +{self.since:.1f}s: {self.reason}"
        return f"{self.kind} changes from +{self.since:.1f}s to +{self.until:.1f}s are missing: {self.reason}"


class Coverage:
    """Gaps, kinds that the user may not watch, and times when the API server was down on purpose."""

    def __init__(self, time_scale: float = 1) -> None:
        self.hidden: dict[str, str] = {}
        self.interrupted: set[str] = set()  # kinds that have had a gap
        self.reached = 0.0  # the time of the latest record
        self._relist_seconds = _RELIST_SECONDS * time_scale
        self._stamping_seconds = _STAMPING_SECONDS * time_scale
        self._gaps: list[_Gap] = []
        self._awaiting_listing: list[_Gap] = []
        self._outages: list[tuple[float, float]] = []
        self._live: defaultdict[str, set[str]] = defaultdict(set)
        self._heard: defaultdict[str, float] = defaultdict(float)

    def observe(self, record: Record) -> None:
        at, type_, kind, body = record
        self.reached = max(self.reached, at)
        if type_ == "gap":
            self.interrupted.add(kind)
            reason = body.get("reason", "the watch broke")
            since = body.get("since", 0.0)
            self._gaps.append(_Gap(kind, since, at, reason, set(self._live[kind]), self._heard[kind]))
            self._awaiting_listing = [gap for gap in self._gaps if gap.unlisted]
        elif type_ != "note":
            if kind != "Event":  # they expire unseen
                self._follow(record)
        elif kind == "unrecorded":
            self.hidden[body["kind"]] = body["reason"]
        elif kind == "fault" and is_outage(body):
            began = self._outages.pop()[0] if body.get("phase") == "end" and self._outages else at
            self._outages.append((began, at if body.get("phase") == "end" else math.inf))

    def doubt(self, at: float, kinds: Collection[str]) -> str | None:
        """Why what these kinds show at this time cannot be trusted, if it cannot."""
        for gap in self._gaps:
            relevant = gap.kind == EVERY_KIND or gap.kind in kinds
            if relevant and gap.since - _SKEW_SECONDS <= at <= gap.until + _RECOVERY_SECONDS:
                return str(gap)
        if any(began <= at <= ended + _RECOVERY_SECONDS for began, ended in self._outages):
            return "the API server had been down, so any cache may have been far behind"
        return None

    def findings(self) -> Iterator[Finding]:
        """A gap leaves the history inconclusive, unless an outage that the test made explains all of it."""
        planned = [gap for gap in self._gaps if self._is_planned(gap)]
        if others := [gap for gap in self._gaps if gap not in planned]:
            yield Finding.of_checker("history", Verdict.INCONCLUSIVE, _PROMISE, [*map(str, others[:_SHOWN])])
        if planned:
            lines = [
                "the API server was stopped on purpose; what changed meanwhile is judged from a new listing",
                *map(str, planned[:_SHOWN]),
            ]
            yield Finding.of_checker(
                "history", Verdict.PASSED, "the history resumes after an outage", lines, remark=True
            )

    def _follow(self, record: Record) -> None:
        uid, live = uid_of(record.body), self._live[record.kind]
        self._heard[record.kind] = record.at
        (live.discard if record.type == "deleted" else live.add)(uid)
        for gap in self._awaiting_listing:
            if gap.kind == record.kind and record.at <= gap.until + self._relist_seconds:
                gap.unlisted.discard(uid)

    def _is_planned(self, gap: _Gap) -> bool:
        """It may start long before the outage only if the watch was quiet from then on."""
        if gap.heard > gap.since + self._stamping_seconds:
            return False
        resumed = (
            began <= gap.until <= ended + self._relist_seconds < math.inf for began, ended in self._outages
        )
        return gap.kind != EVERY_KIND and not gap.unlisted and any(resumed)
