"""A sample of what `make mutants` runs."""

import ast
from pathlib import Path

import pytest

from harness import hooks
from harness.checkers import Checker, check
from harness.history import open_history
from tests.mutation.mutant import MUTATORS
from tests.mutation.trial import PATHS, trials


@pytest.mark.parametrize("mutator", MUTATORS, ids=lambda one: f"{one.checker}: {one.name}")
def test_a_mutant_gets_the_verdict_that_its_making_calls_for(mutator):
    made = list(trials(mutator, 2))
    assert made, "no recording suits it"
    assert [str(trial) for trial in made if not trial.is_as_expected] == []


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_a_recording_passes_as_it_is(path):
    findings = check(open_history(path))
    assert findings
    assert [str(one) for one in findings if one.verdict != "passed"] == []


def test_every_checker_has_mutators():
    assert hooks.classes("checkers", Checker).keys() <= {one.checker for one in MUTATORS}


def test_no_mutator_asks_the_model():
    for path in Path(__file__).parent.rglob("*.py"):
        imports = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom))
        assert not [node.module for node in imports if node.module.startswith("harness.model")]
