"""Rehearse seeded fleets with ballast and with --exact, and compare their findings and warnings.

Other options, such as --version, go to each rehearsal.
"""

import argparse
import io
import sys
from contextlib import redirect_stderr
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.rehearse.reach.comparing import LISTS, comparer
from tests.rehearse.reach.fleets import Fleet


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.rehearse.reach", description=__doc__)
    parser.add_argument("first", type=int, nargs="?", default=1, help="seed (default: 1)")
    parser.add_argument("last", type=int, nargs="?", default=200, help="seed (default: 200)")
    given, options = parser.parse_known_args()
    seeds, differing, reduced = range(given.first, given.last + 1), 0, 0
    with comparer(*options) as compare, TemporaryDirectory() as folder:
        for seed in seeds:
            fleet = Fleet(seed)
            with redirect_stderr(io.StringIO()):
                both = compare([*fleet.write(Path(folder)), "--seed", str(seed)])
            fast, found = both.fast, sum(len(getattr(both.exact, name)) for name in LISTS)
            about = (
                ["tight"] * fleet.tight
                + ["dump"] * bool(fleet.running)
                + ["--base"] * bool(fleet.base)
                + fleet.steps
            )
            sizes = f"{fast.played_pods} played, {fast.ballast_pods} ballast, {found} found"
            verdict = "DIFFERENT" if both.differences else "same"
            print(f"{seed}: {verdict}; {sizes}; {' '.join(about)}", *both.differences, sep="\n  ", flush=True)
            differing, reduced = differing + bool(both.differences), reduced + both.mostly_ballast
    print(f"{len(seeds) - differing} of {len(seeds)} fleets are the same; {reduced} were mostly ballast")
    return bool(differing)


if __name__ == "__main__":
    sys.exit(main())
