"""How much a checker judged, excused and did not cover."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from harness.kube.objects import Json
from harness.terminal import table


@dataclass
class Counts:
    checker: str
    case: str  # what is counted
    judged: int = 0  # held or broke on the record as it stands
    excused: int = 0  # held only by an allowance, for which the history has evidence
    uncovered: Counter[str] = field(default_factory=Counter)  # by reason

    @property
    def figures(self) -> tuple[int, int, int]:
        return self.judged, self.excused, self.uncovered.total()

    def as_json(self) -> Json:
        return vars(self) | {"uncovered": dict(self.uncovered)}

    @classmethod
    def from_json(cls, fields: Json) -> Self:
        counts = cls(**fields)
        counts.uncovered = Counter(counts.uncovered)
        return counts

    def __str__(self) -> str:
        return "{} judged, {} excused, {} not covered".format(*self.figures)


def summed(parts: Iterable[Counts]) -> list[Counts]:
    """One entry for each checker."""
    sums: dict[str, Counts] = {}
    for part in parts:
        total = sums.setdefault(part.checker, Counts(part.checker, part.case))
        total.judged += part.judged
        total.excused += part.excused
        total.uncovered.update(part.uncovered)
    return [sums[name] for name in sorted(sums)]


def counts_table(counts: Iterable[Counts]) -> list[str]:
    """A row for each checker, then the reasons for what was not covered. Nothing if there are no counts."""
    sums = summed(counts)
    rows = [(one.checker, one.case, *one.figures) for one in sums]
    reasons = [
        f"not covered: {one.checker}: {count} {reason}"
        for one in sums
        for reason, count in one.uncovered.most_common()
    ]
    return [*table([("checker", "of", "judged", "excused", "not covered"), *rows]), *reasons] if rows else []
