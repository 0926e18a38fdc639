"""The three verdicts, and the exit status of each."""

from collections.abc import Iterable
from enum import StrEnum

EXIT_BAD_INPUT = 2


class Verdict(StrEnum):
    PASSED = "passed"
    INCONCLUSIVE = "inconclusive"
    FAILED = "failed"

    @property
    def exit_status(self) -> int:
        return {Verdict.PASSED: 0, Verdict.FAILED: 1, Verdict.INCONCLUSIVE: 3}[self]


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """A failure outranks an inconclusive verdict, which outranks a pass."""
    return max(verdicts, key=list(Verdict).index, default=Verdict.PASSED)
