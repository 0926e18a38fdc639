"""What a history could not see."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from harness.findings import Finding
from harness.history import Record
from harness.kube.objects import Json
from harness.kube.resources import EVERY_KIND
from harness.verdict import Verdict

_PROMISE = "the history misses nothing"
_SKEW_SECONDS = 1.0  # one watch may be this far behind another when the record stops
_RECOVERY_SECONDS = 60.0  # components retry a lost API server with a backoff of up to 30 s, plus jitter
_SHOWN = 10


def is_outage(fault: Json) -> bool:
    """Whether a `fault` note is about the API server being held down."""
    return fault.get("target") == "kube-apiserver"


class Gap(NamedTuple):
    kind: str
    since: float
    until: float
    reason: str

    def __str__(self) -> str:
        if self.kind == EVERY_KIND:
            return f"nothing is recorded after +{self.since:.1f}s: {self.reason}"
        return f"{self.kind} changes from +{self.since:.1f}s to +{self.until:.1f}s are missing: {self.reason}"


class Coverage:
    """Gaps, kinds that the user may not watch, and times when the API server was down on purpose."""

    def __init__(self) -> None:
        self.hidden: dict[str, str] = {}
        self.interrupted: set[str] = set()  # kinds that have had a gap
        self._gaps: list[Gap] = []
        self._outages: list[tuple[float, float]] = []

    def observe(self, record: Record) -> None:
        at, type_, kind, body = record
        if type_ == "gap":
            self.interrupted.add(kind)
            self._gaps.append(Gap(kind, body.get("since", 0.0), at, body.get("reason", "the watch broke")))
        elif kind == "unrecorded":
            self.hidden[body["kind"]] = body["reason"]
        elif kind == "fault" and is_outage(body):
            began = self._outages.pop()[0] if body.get("phase") == "end" and self._outages else at
            self._outages.append((began, at if body.get("phase") == "end" else float("inf")))

    def doubt(self, at: float, kinds: Collection[str]) -> str | None:
        """Why what these kinds show at this time cannot be trusted, if it cannot."""
        for gap in self._gaps:
            relevant = gap.kind == EVERY_KIND or gap.kind in kinds
            if relevant and gap.since - _SKEW_SECONDS <= at <= gap.until + _RECOVERY_SECONDS:
                return str(gap)
        if self._follows_outage(at):
            return "the API server had been down, so any cache may have been far behind"
        return None

    def findings(self) -> Iterator[Finding]:
        """A gap leaves the history inconclusive, unless the test itself took the API server away."""
        planned = [gap for gap in self._gaps if gap.kind != EVERY_KIND and self._follows_outage(gap.until)]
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

    def _follows_outage(self, at: float) -> bool:
        return any(began <= at <= ended + _RECOVERY_SECONDS for began, ended in self._outages)
