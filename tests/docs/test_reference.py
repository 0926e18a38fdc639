"""The pages that are made from the code."""

import subprocess
import sys

from tests.docs.manual import ROOT


def test_the_generated_pages_are_current():
    result = subprocess.run(
        [sys.executable, ROOT / "scripts/reference.py", "--check"], capture_output=True, text=True
    )

    assert result.returncode == 0, result.stderr
