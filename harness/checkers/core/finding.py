"""What a checker has to say."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.verdict import Verdict


@dataclass(frozen=True)
class Finding:
    """A verdict on one promise, with the figures behind it."""

    checker: str
    verdict: Verdict
    promise: str
    explanation: Sequence[str] = ()
    remark: bool = False  # passed, but worth reading: a legal break of a budget, for one

    def __str__(self) -> str:
        heading = f"{self.verdict}{' with a remark' if self.remark else ''}: {self.checker}: {self.promise}"
        return "\n".join([heading, *(f"  {line}" for line in self.explanation)])
