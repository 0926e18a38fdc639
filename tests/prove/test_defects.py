"""The judgement of defects. .ci/steps runs some on a real cluster."""

import subprocess
import sys
from pathlib import Path

import pytest

from evidence import webhook
from evidence.defect import Defect, all_defects
from evidence.edits import edited, edits_of
from evidence.plugin import why_missed
from evidence.proxy import seen, sent

ROOT = Path(__file__).parents[2]
ACCEPTED = "expected  refusal 429\nsaw       the request was accepted"


def test_every_edit_still_fits_its_subject_and_changes_its_code():
    edits = [edit for defect in all_defects() for edit in edits_of(defect)]
    assert edits
    for edit in edits:
        function = webhook.function_named(edit.rewrite[0])
        sound = function.__code__
        with webhook.rewritten(*edit.rewrite):
            assert function.__code__ is not sound
        assert function.__code__ is sound


def test_an_edit_whose_words_are_gone_names_them():
    with pytest.raises(LookupError, match="must have 'no such words' once"):
        _ = edited("podscaler.identity:key_of", "no such words", "").rewrite


def test_defects_have_names_of_their_own_and_say_how_they_fail():
    assert len({defect.name for defect in all_defects()}) == len(all_defects())
    assert [
        defect.name for defect in all_defects() if defect.explains("expected  this\nsaw       that")
    ] == []


def test_a_defect_that_alters_any_sight_is_an_altered_history():
    assert Defect("T-1", "", sent("POST pods", {}), seen("Pod", {}), fails="x").kind == "altered history"


@pytest.mark.parametrize(
    ("verdict", "failure", "miss"),
    [
        ("failed", ACCEPTED, None),
        ("failed", "expected  refusal 429\nsaw       500\nevent     it was accepted", "but not with"),
        ("passed", "", "the test passed"),
        ("checkers", ACCEPTED, "only the checkers"),
        ("broken", ACCEPTED, "never made"),
        ("inconclusive", ACCEPTED, "never made"),
    ],
)
def test_only_the_named_failure_of_the_test_s_own_check_counts(verdict, failure, miss):
    found = why_missed(Defect("T-1", "", sent("POST pods", {}), fails="429 ... accepted"), verdict, failure)
    assert miss in found if miss else found is None


def test_a_behaviour_with_no_defect_is_refused():
    result = subprocess.run(
        [sys.executable, "-m", "evidence", "PRI-99"], cwd=ROOT, capture_output=True, text=True
    )
    assert (result.returncode, "no defect for PRI-99" in result.stderr) == (pytest.ExitCode.USAGE_ERROR, True)
