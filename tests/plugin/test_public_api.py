"""These names are kept from one release to the next: add to the list, and never take from it."""

import ast
import re
from pathlib import Path

import pytest

import harness
from harness.subjects import armada, podscaler

ROOT = Path(__file__).parents[2]
NAMES = """
HIGH LOW MEDIUM ApiError Cluster Condition Expect HarnessError Inconclusive Namespace SetupFailed State
Unsupported behaviour budget burn_cpu container containing deployment disrupted event exit_after
fail_readiness fill_disk fill_inodes gone grow_memory has hold_memory ignore_sigterm limit_range manifest
needs nominated one_of pod preempted preempts quota ready_after ready_pods replica_set running scheduled
serve_http spawn_processes that trap_sigterm unschedulable untouched
pause show work Checker
Finding FindingKind Step StepContext
Observation choose_provider parse_quantity predict_preemption scaled
apply
"""


def test_the_public_names_are_the_promised_ones():
    assert sorted(harness.__all__) == sorted(NAMES.split())


def test_each_public_name_is_in_the_docs():
    manual = (Path(__file__).parents[2] / "docs/reference/api.md").read_text()

    assert [name for name in harness.__all__ if f"`{name}" not in manual] == []


@pytest.mark.parametrize(
    ("subject", "page", "names"),
    [
        (armada, "armada.md", "DEFAULT PREEMPTIBLE URGENT ended gang job jobs reach still_running waiting"),
        (podscaler, "pod-scaler.md", "PRODUCTION_FLAGS STRICTLY_SCALED install monitoring"),
    ],
)
def test_a_subject_has_its_promised_names_and_documents_them(subject, page, names):
    manual = (ROOT / "docs/how-to" / page).read_text()

    assert sorted(subject.__all__) == names.split()
    assert [name for name in names.split() if not re.search(rf"`(with )?{name}\b", manual)] == []
    assert all(getattr(subject, name) for name in names.split())


def test_the_suites_reach_nothing_private_through_a_fixture():
    """import-linter sees only imports."""
    spans = re.findall(r"`([^`\n]+)`", (ROOT / "docs/reference/api.md").read_text())
    documented = {re.match(r"(?:with )?(\w*)", span)[1] for span in spans}
    fixtures = re.compile(r"(.*\._?)?(running_cluster|cluster|namespace|expect|api|kubelet|state)")

    used = {
        (node.attr, f"{path.relative_to(ROOT)}:{node.lineno}")
        for path in ROOT.glob("suites/**/*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute) and fixtures.fullmatch(ast.unparse(node.value))
    }

    assert len(used) > 500
    assert sorted(use for use in used if use[0] not in documented) == []
