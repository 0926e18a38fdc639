"""Ways for a run to end with status 0, or to claim that all held, when it should not."""

import re

import pytest

from tests.checkers.altering import HISTORIES

HEADER = "import os, pytest\nfrom harness import *\n"


@pytest.mark.parametrize(
    ("mark", "body", "options", "status", "line"),
    [
        ("xfail", "assert False", [], 0, "skipped 1: expected to fail"),
        ("xfail", "assert False", ["--cluster-strict"], 1, "skipped 1: expected to fail"),
        ("xfail", "raise Inconclusive('gap')", [], 3, "  inconclusive: gap"),
        ("xfail", "raise SetupFailed('no room')", [], 1, "  broken set-up: no room"),
        ("xfail(raises=SetupFailed)", "raise SetupFailed('no room')", [], 0, "skipped 1: *"),
        ("xfail(raises=None)", "raise Inconclusive('gap')", [], 3, "  inconclusive: gap"),
        ("xfail(run=False)", "pass", [], 3, "skipped 1: *"),
        ("xfail(strict=True)", "pass", [], 1, "0 of 1 behaviours held"),
    ],
)
def test_xfail_excuses_only_the_failure_that_it_expects(pytester, mark, body, options, status, line):
    pytester.makepyfile(f"{HEADER}@behaviour('T-1')\n@pytest.mark.{mark}\ndef test_one():\n    {body}")

    result = pytester.runpytest(*options)

    assert result.ret == status
    result.stdout.fnmatch_lines([line])


def test_a_behaviour_that_a_mark_deselects_is_refused(pytester):
    pytester.makepyfile(
        f"{HEADER}@pytest.mark.conformance\n@behaviour('T-1')\ndef test_one(): pass\n"
        "@behaviour('T-2')\ndef test_two(): assert False"
    )

    result = pytester.runpytest("-m", "conformance", "--behaviour=T-1,T-2")

    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*no selected test checks 'T-2'*"])


def test_a_workers_internal_error_fails_the_run(pytester):
    pytester.makepyfile(f"{HEADER}@behaviour('T-1')\ndef test_one(): assert False")
    pytester.makeconftest(
        "def pytest_runtest_makereport(call):\n    if call.when == 'call': raise OSError('disk full')"
    )

    assert pytester.runpytest_subprocess("-n1").ret == pytest.ExitCode.INTERNAL_ERROR


def test_a_crashed_worker_is_not_summed_up_as_all_held(pytester, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(pytester.path / "summary.md"))
    pytester.makepyfile(
        f"{HEADER}@behaviour('T-1')\ndef test_one(): pass\n@behaviour('T-2')\ndef test_two(): os._exit(1)"
    )

    result = pytester.runpytest_subprocess("-n1")

    line = "1 of 1 behaviours held, but not every test ran to its end"
    result.stdout.fnmatch_lines([line])
    assert line in (pytester.path / "summary.md").read_text()


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_a_cluster_that_cannot_be_removed_is_status_2(pytester, workers):
    pytester.makepyfile(
        HEADER + "from types import SimpleNamespace\nfrom harness.plugin._session import PROVISION\n"
        "def close(): raise HarnessError('it is still there')\n"
        "def test_one(pytestconfig): pytestconfig.stash[PROVISION] = SimpleNamespace(close=close)"
    )

    result = pytester.runpytest_subprocess(workers)

    assert result.ret == 2
    result.stderr.fnmatch_lines(["kube-harness: it is still there"])


@pytest.mark.live
def test_a_broken_rule_outranks_every_kind_of_skip(pytester):
    pytester.makepyfile(
        HEADER
        + """
from harness.checkers.core import run
from harness.verdict import Verdict

class Broken:
    verdict = Verdict.FAILED

@pytest.fixture(autouse=True)
def broken_rule(monkeypatch, cluster):
    monkeypatch.setattr(run, "judge", lambda history: ([Broken()], []))

def test_skip(): pytest.skip("later")
def test_xfail(): pytest.xfail("known")
def test_unsupported(): raise Unsupported("no kubelet")
@pytest.mark.xfail
def test_marked(): pass
@pytest.mark.xfail
def test_marked_and_failing(): assert False
"""
    )

    pytester.runpytest_subprocess("--cluster-provider=sim").assert_outcomes(failed=5)


LACKING = "@behaviour('T-1')\ndef test_ours(): raise Unsupported('no kubelet')\n"
MARKED = "@pytest.mark.skip\ndef test_marked(cluster): pass\n"
THEIRS_SKIPPED = "def test_later(): pytest.skip('later')\n"
THEIRS_PASSING = "def test_sums(): pass\n"


@pytest.mark.parametrize(
    ("tests", "options", "status"),
    [
        (LACKING, [], 3),
        (MARKED, [], 3),
        (LACKING + MARKED + THEIRS_SKIPPED, [], 3),
        (LACKING + MARKED + THEIRS_SKIPPED, ["-n", "2"], 3),
        (LACKING + THEIRS_PASSING, ["-k", "test_ours"], 3),
        (LACKING, ["--cluster-strict"], 1),
        (LACKING + THEIRS_PASSING, [], 0),
        (LACKING + THEIRS_PASSING, ["-n", "2"], 0),
        (LACKING + MARKED, ["--setup-only"], 0),
        (LACKING, ["--collect-only"], 0),
        (THEIRS_SKIPPED, [], 0),
        (f"@pytest.fixture\ndef cluster(): pass\n{MARKED}", [], 0),
    ],
    ids=lambda value: "+".join(re.findall(r"def (?:test_)?(\w+)", value)) if isinstance(value, str) else None,
)
def test_a_run_in_which_every_test_was_skipped_is_inconclusive_if_one_was_ours(
    pytester, tests, options, status
):
    pytester.makepyfile(HEADER + tests)

    result = pytester.runpytest(*options)

    assert (result.ret, "every test was skipped" in result.stdout.str()) == (status, status == 3)


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_the_checkers_counts_reach_the_summary_junit_and_allure(pytester, workers):
    pytester.makepyfile(
        f"""{HEADER}
from pathlib import Path
from types import SimpleNamespace
from harness.history import open_history
from harness.plugin.fixtures import CLUSTER

@behaviour('T-1')
@pytest.mark.parametrize('turn', [1, 2])
def test_one(request, turn):
    history = open_history(Path({str(HISTORIES / "admission.jsonl")!r}))
    recorder = SimpleNamespace(catch_up=lambda: None, now=lambda: 0, history=lambda: history)
    request.node.stash[CLUSTER] = SimpleNamespace(recorder=recorder)
"""
    )

    result = pytester.runpytest_subprocess(workers, "--junitxml=junit.xml", "--alluredir=allure")

    result.stdout.fnmatch_lines(["checker *judged *excused *not covered", "quota *charges *6 *0 *0"])
    junit = (pytester.path / "junit.xml").read_text()
    assert junit.count('name="checker quota" value="3 judged, 0 excused, 0 not covered"') == 2
    attached = [" ".join(path.read_text().split()) for path in (pytester.path / "allure").glob("*.txt")]
    assert sum("quota charges 3 0 0" in text for text in attached) == 2
