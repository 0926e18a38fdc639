"""What a checker or a rehearsal has to say."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import NamedTuple, Self

from harness.patches import Field, Patch
from harness.verdict import Verdict

START = "the starting state"
SYNC = "the sync"  # from the base to the change


class Location(NamedTuple):
    file: str  # relative to the repository, with forward slashes
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class FindingKind(str):
    """Declare each once, as a constant. It compares and prints as its id, which reports keep for ever."""

    meaning: str

    def __new__(cls, id: str, meaning: str) -> Self:
        kind = super().__new__(cls, id)
        kind.meaning = meaning
        return kind

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        return type(self), (str(self), self.meaning)


@dataclass(frozen=True)
class Finding:
    """What is wrong with one object, why, and how to fix it."""

    kind: FindingKind
    object: str  # namespace/Kind/name; empty where it is about a whole history
    cause: str
    fix: str = ""
    evidence: str = ""  # the cluster's own words
    step: str = START
    _: KW_ONLY
    figures: Mapping[str, float] = field(default_factory=dict, hash=False)  # more is always worse
    patches: tuple[Patch, ...] = ()  # alternatives, the best first
    cause_field: Field | None = None
    location: Location | None = None  # of the cause, in the input
    removed_at: Location | None = None  # in the base, where the cause is an object that the change removes
    verdict: Verdict = Verdict.FAILED
    remark: bool = False  # passed, but worth reading: a legal break of a budget, for one

    @classmethod
    def of_checker(
        cls, name: str, verdict: Verdict, promise: str, lines: Sequence[str], *, remark: bool = False
    ) -> Self:
        """A checker is its own kind, whose meaning is its promise. The first line is the cause."""
        kind, evidence = FindingKind(name, promise), "\n".join(lines[1:])
        return cls(kind, "", "".join(lines[:1]), evidence=evidence, step="", verdict=verdict, remark=remark)

    @property
    def key(self) -> tuple[str, str]:
        """What makes it the same finding in another step or run."""
        return self.kind, self.object

    def is_worse_than(self, other: "Finding") -> bool:
        return any(amount > other.figures.get(name, 0) for name, amount in self.figures.items())

    def during(self, circumstance: str) -> Self:
        return replace(self, cause=f"{circumstance}, {self.cause[:1].lower()}{self.cause[1:]}")

    @property
    def explanation(self) -> list[str]:
        return [self.cause, *self.evidence.splitlines()]

    @property
    def mend(self) -> str:
        """The released name of `fix`."""
        return self.fix

    def __str__(self) -> str:
        subject = f"{self.kind} {self.object}".rstrip()
        heading = f"{self.verdict}{' with a remark' * self.remark}: {subject}: {self.kind.meaning}"
        return "\n  ".join([heading, *self.explanation, *[f"Fix: {self.fix}"] * bool(self.fix)])
