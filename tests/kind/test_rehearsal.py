"""`rehearse --provider kind`, the only way on a Mac, finds what `sim` finds."""

import json
import shutil

import pytest

from tests.rehearse import test_cases

pytestmark = [pytest.mark.live, pytest.mark.slow, pytest.mark.usefixtures("contained_engine")]


@pytest.mark.parametrize(
    "path", sorted(test_cases.CASES.glob("*/case.json")), ids=lambda path: path.parent.name
)
def test_the_outcome_on_kind(path, tmp_path):
    case = json.loads(path.read_text())
    case["args"] += ["--provider", "kind"]
    copy = shutil.copytree(path.parent, tmp_path / "case") / path.name
    copy.write_text(json.dumps(case))

    test_cases.test_the_outcome(copy)
