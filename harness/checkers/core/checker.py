"""The shape of a checker: records in, one at a time; findings out, at the end."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal, NamedTuple

from harness.checkers.core.counts import Counts
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.findings import Finding
from harness.history import Record
from harness.kube.objects import Json
from harness.verdict import Verdict

LAG_SECONDS = 3.0
_IN_FLIGHT_SECONDS = 1.0
_KEPT = 10  # of each sort of finding; the rest are counted

_Sort = Literal["failed", "inconclusive", "excused", "remark"]
_PASSING = ("excused", "remark")


class _Entry(NamedTuple):
    sort: _Sort
    at: float
    lines: Sequence[str]


class Checker(ABC):
    """Judges one promise. Each subclass that a plugin names, or in this package, runs on every history.

    Report each case with `passed`, `remark`, `failed` or `inconclusive`. A checker that met no case has no
    finding: it does not pass.
    """

    name: ClassVar[str]
    promise: ClassVar[str]
    case: ClassVar[str]  # what is counted, in the plural: "pods", "evictions"
    reads: ClassVar[tuple[str, ...]]  # kinds of object, and topics of notes
    can_do_without: ClassVar[tuple[str, ...]] = ()  # those of them that may be hidden from the user

    def __init__(self, about: Json, coverage: Coverage) -> None:
        self.about = about
        self.coverage = coverage
        scale = float(about.get("time_scale", 1))
        self.lag = LAG_SECONDS * scale  # how far behind a component's cache may be
        self.in_flight = _IN_FLIGHT_SECONDS * scale  # from a request's last check to its write
        self._entries: list[_Entry] = []
        self._counts: Counter[str] = Counter()
        self._uncovered: Counter[str] = Counter()

    @abstractmethod
    def observe(self, record: Record, now: Moment) -> None:
        """Take in the next record. They come in the order of writing, without gaps and unread kinds."""

    def finish(self) -> None:  # noqa: B027
        """Judge what was waiting for more of the history."""

    def is_opening(self, record: Record) -> bool:
        """Whether the record shows how things stood before the history began."""
        return record.type == "listed" and record.kind not in self.coverage.interrupted

    def passed(self) -> None:
        self._counts["passed"] += 1

    def remark(self, at: float, *lines: str) -> None:
        self._report("remark", at, lines)

    def excused(self, at: float, *lines: str) -> None:
        """The case holds only by an allowance, and the history has evidence for that allowance."""
        self._report("excused", at, lines)

    def not_covered(self, reason: str) -> None:
        """The case is understood, and lies outside the promise. The reason follows a number in reports."""
        self._uncovered[reason] += 1

    def failed(self, at: float, *lines: str) -> None:
        self._report("failed", at, lines)

    def inconclusive(self, at: float, *lines: str) -> None:
        self._report("inconclusive", at, lines)

    def counts(self) -> Counts:
        counts = Counts(self.name, self.case, uncovered=self._uncovered.copy())
        unsure = self._counts["inconclusive"] + sum(one != self._doubted(one) for one in self._entries)
        if self._hidden():
            unsure = self._counts.total()
        else:
            counts.excused = self._counts["excused"]
        counts.judged = self._counts.total() - counts.excused - unsure
        counts.uncovered += Counter(inconclusive=unsure)
        return counts

    def findings(self) -> Iterator[Finding]:
        if not self._counts:
            return
        if hidden := self._hidden():
            yield Finding.of_checker(self.name, Verdict.INCONCLUSIVE, self.promise, hidden)
            return
        for entry in self._entries:
            yield self._finding(entry)
        for sort in ("failed", "inconclusive", *_PASSING):
            if self._counts[sort] > _KEPT:
                verdict = Verdict.PASSED if sort in _PASSING else Verdict.INCONCLUSIVE
                lines = [f"{self._counts[sort] - _KEPT} more {self.case} ({sort}) are not shown"]
                yield Finding.of_checker(self.name, verdict, self.promise, lines, remark=sort in _PASSING)
        if not (self._counts["failed"] or self._counts["inconclusive"]):
            yield Finding.of_checker(
                self.name, Verdict.PASSED, self.promise, [f"{self.case}: {self._counts.total()}"]
            )

    def _hidden(self) -> list[str]:
        return [
            f"{kind} objects are not recorded: {reason}"
            for kind, reason in self.coverage.hidden.items()
            if kind in self.reads and kind not in self.can_do_without
        ]

    def _report(self, sort: _Sort, at: float, lines: Sequence[str]) -> None:
        # Doubted failures are set apart at once where possible, so that they cannot crowd out a sure one.
        sort, _, lines = self._doubted(_Entry(sort, at, lines))
        self._counts[sort] += 1
        if self._counts[sort] <= _KEPT:
            self._entries.append(_Entry(sort, at, lines))

    def _doubted(self, entry: _Entry) -> _Entry:
        if entry.sort == "failed" and (doubt := self.coverage.doubt(entry.at, self.reads)):
            return _Entry("inconclusive", entry.at, [*entry.lines, f"this is not certain: {doubt}"])
        return entry

    def _finding(self, entry: _Entry) -> Finding:
        sort, at, (headline, *details) = self._doubted(entry)
        verdict = Verdict.PASSED if sort in _PASSING else Verdict(sort)
        lines = [f"+{at:.1f}s {headline}", *details]
        return Finding.of_checker(self.name, verdict, self.promise, lines, remark=sort in _PASSING)
