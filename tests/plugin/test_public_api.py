"""These names are kept from one release to the next: add to the list, and never take from it."""

from pathlib import Path

import harness

NAMES = """
HIGH LOW MEDIUM ApiError Cluster Condition Expect HarnessError Inconclusive Namespace SetupFailed State
Unsupported behaviour budget burn_cpu container containing deployment disrupted event exit_after
fail_readiness fill_disk fill_inodes gone grow_memory has hold_memory ignore_sigterm limit_range manifest
needs nominated one_of pod preempted preempts quota ready_after ready_pods replica_set running scheduled
serve_http spawn_processes that trap_sigterm unschedulable untouched
pause show work
"""


def test_the_public_names_are_the_promised_ones():
    assert sorted(harness.__all__) == sorted(NAMES.split())


def test_each_public_name_is_in_the_docs():
    manual = (Path(__file__).parents[2] / "docs/writing-tests.md").read_text()

    assert [name for name in harness.__all__ if f"`{name}" not in manual] == []
