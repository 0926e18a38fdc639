"""Run every mutator: `make mutants`.

Each mutator makes at most 24 broken mutants, which must fail; 4 that hide their evidence, which must not
pass; and 8 controls just inside an allowance, which must pass. `make test` runs two of each mutator.
"""

import argparse
import sys
from collections import Counter

from harness.terminal import table
from tests.mutation.mutant import ALLOWED, BROKEN, HIDDEN, MUTATORS
from tests.mutation.trial import trials

COUNTS = {BROKEN: 24, HIDDEN: 4, ALLOWED: 8}  # for each mutator
VERDICTS = ("failed", "inconclusive", "passed")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.mutation", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("-k", default="", metavar="WORDS", help="only the mutators or checkers so named")
    options = parser.parse_args()
    tally, controls, surprises = Counter(), 0, 0
    for mutator in (one for one in MUTATORS if options.k in f"{one.checker} {one.name}"):
        made = list(trials(mutator, COUNTS[mutator.sort], options.seed))
        odd = [str(trial) for trial in made if not trial.is_as_expected]
        for account in odd if made else [f"{mutator.name}: no recording suits it"]:
            surprises += 1
            print(f"expected {mutator.sort}: {account}\n")
        if mutator.sort == ALLOWED:
            controls += len(made)
        else:
            tally.update((row, trial.verdict) for trial in made for row in (mutator.checker, "all"))
    names = sorted({row for row, _ in tally}, key=lambda row: (row == "all", row))
    rows = [(row, *(tally[row, verdict] for verdict in VERDICTS)) for row in names]
    print("\n".join(table([("mutants of", *VERDICTS), *rows])))
    print(f"{controls} controls inside an allowance; {surprises} verdicts were not as expected")
    return int(surprises > 0 or not (tally or controls))


if __name__ == "__main__":
    sys.exit(main())
