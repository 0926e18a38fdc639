"""The subjects are plugins: the rest of the harness does not know them."""

import re
from pathlib import Path

HARNESS = Path(__file__).parents[2] / "harness"


def test_no_file_outside_the_subjects_names_one():
    sources = [path for path in HARNESS.rglob("*.py") if not path.is_relative_to(HARNESS / "subjects")]

    assert len(sources) > 100
    assert [path for path in sources if re.search("(?i)armada|pod.?scaler", path.read_text())] == []


def test_an_unrelated_run_keeps_its_environment(pytester, monkeypatch):
    monkeypatch.delenv("GRPC_VERBOSITY", raising=False)
    pytester.makepyfile("import os\ndef test_environment(): assert 'GRPC_VERBOSITY' not in os.environ")

    pytester.runpytest_subprocess().assert_outcomes(passed=1)
