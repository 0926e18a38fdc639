"""`python -m evidence [BEHAVIOUR...] [PYTEST OPTION...]`

A defect is caught only when its behaviour's own check fails, with the words that the defect names. All share
one cluster. That the same tests pass without a defect is left to the conformance run.
"""

import os
import re
import sys
from itertools import takewhile
from pathlib import Path

import pytest

from harness.bundled import SUITES

behaviours = list(takewhile(lambda word: not word.startswith("-"), sys.argv[1:]))
options = [f"--defects={','.join(behaviours)}", "--cluster-reports=reports/evidence"]
if not re.search(r"cluster-(version|binaries|profile|kubeconfig)", " ".join(sys.argv)):
    options.append(f"--cluster-profile={Path(__file__).with_name('cluster.yaml')}")
os.environ["PYTHONPATH"] = str(SUITES.parent)  # for xdist's workers, and for a wrong subject's commands
sys.exit(pytest.main([str(SUITES), "-p", "evidence.plugin", *options, *sys.argv[1 + len(behaviours) :]]))
