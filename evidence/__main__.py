"""`python -m evidence [BEHAVIOUR...] [PYTEST OPTION...]`

A defect is caught only when its behaviour's own check fails, with the words that the defect names. All share
one cluster. That the same tests pass without a defect is left to the conformance run.
"""

import os
import sys
from itertools import takewhile

import pytest

from harness.bundled import SUITES

behaviours = list(takewhile(lambda word: not word.startswith("-"), sys.argv[1:]))
options = [f"--defects={','.join(behaviours)}", "--cluster-reports=reports/evidence"]
os.environ["PYTHONPATH"] = str(SUITES.parent)  # for xdist's workers, and for a wrong subject's commands
sys.exit(pytest.main([str(SUITES), "-p", "evidence.plugin", *options, *sys.argv[1 + len(behaviours) :]]))
