"""Make each mutator's mutants, and hear what its checker says of them."""

import random
from functools import cache
from typing import NamedTuple

import orjson

import tests.mutation.mutators  # noqa: F401
from harness.history import open_history
from harness.verdict import worst
from tests.checkers.altering import HISTORIES
from tests.mutation.keep import RECORDINGS
from tests.mutation.mutant import ALLOWED, BROKEN, HIDDEN, Mutant, Mutator, Unsuitable

PATHS = sorted([*RECORDINGS.glob("*.jsonl"), *HISTORIES.glob("*.jsonl")])
EXPECTED = {BROKEN: {"failed"}, HIDDEN: {"failed", "inconclusive"}, ALLOWED: {"passed"}}
_TRIES = 8  # for each recording


class Trial(NamedTuple):
    mutator: Mutator
    recording: str
    seed: str
    verdict: str  # of the mutator's own checker; one that says nothing has let the mutant pass
    mutant: Mutant

    @property
    def is_as_expected(self):
        return self.verdict in EXPECTED[self.mutator.sort]

    def __str__(self):
        name, checker, *_ = self.mutator
        heading = f"{checker}: {name} ({self.recording}, seed {self.seed}): {self.verdict}"
        return f"{heading}\n{self.mutant.says(checker)}"


@cache
def _recording(path):
    history = open_history(path)
    return history.about, orjson.dumps([tuple(record) for record in history])


def trials(mutator, count, seed=0):
    """Up to so many different mutants, spread over the recordings that suit the mutator."""
    paths = random.Random(f"{seed} {mutator.name}").sample(PATHS, len(PATHS))
    made = set()
    for turn in range(_TRIES):
        for path in paths:
            mutant = Mutant(*_recording(path), random.Random(f"{seed}.{turn} {mutator.name} {path.stem}"))
            try:
                mutator.mutate(mutant)
            except Unsuitable:
                continue
            text = orjson.dumps([tuple(record) for record in mutant.records])
            if text not in made:
                made.add(text)
                findings = mutant.findings(mutator.checker)
                # A crash is inconclusive, but it is not how a mutant should be caught.
                crashed = any("the checker broke" in one.cause for one in findings)
                verdict = "crashed" if crashed else str(worst(one.verdict for one in findings))
                yield Trial(mutator, path.stem, f"{seed}.{turn}", verdict, mutant)
                if len(made) == count:
                    return
