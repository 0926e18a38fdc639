"""A pytest run that has nothing to do with clusters, with the plugin and without.

Both sides load the development environment's other plugins.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import Row, in_turns, output_of, timed

ROUNDS = 61  # one run varies by more than the difference that is sought
TESTS = 200


def measure() -> Row:
    with tempfile.TemporaryDirectory() as directory:
        project = Path(directory)
        tests = (f"def test_{number}():\n    assert {number} + 1 > {number}\n" for number in range(TESTS))
        (project / "test_unrelated.py").write_text("\n".join(tests))

        def run(*options: str) -> float:
            return timed(output_of, sys.executable, "-m", "pytest", "-q", *options, cwd=project)

        run()  # compiles what it imports
        return in_turns(ROUNDS, run, lambda: run("-p", "no:kube-harness"))
