"""The plugin as another project meets it."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]
HEADER = "import pytest\nfrom harness import *\n"
VERDICTS = {
    "passed": "pass",
    "failed": "assert 1 == 2",
    "broken": "raise SetupFailed('no room')",
    "inconclusive": "raise Inconclusive('too little traffic')",
    "skipped": "raise Unsupported('no kubelet')",
}


def write_tests(pytester, *verdicts):
    tests = [
        f"@behaviour('T-{n}')\ndef test_{name}():\n    {VERDICTS[name]}\n" for n, name in enumerate(verdicts)
    ]
    pytester.makepyfile(HEADER + "\n".join(tests))


@pytest.mark.parametrize(
    ("verdicts", "options", "status"),
    [
        (["passed", "skipped"], [], 0),
        (["passed", "skipped"], ["--cluster-strict"], 1),
        (["passed", "inconclusive"], [], 3),
        (["passed", "inconclusive"], ["--cluster-strict"], 1),
        (["inconclusive", "failed"], [], 1),
        (["inconclusive", "broken"], [], 1),
        (["passed", "failed"], ["--behaviour", "T-0"], 0),
        (["passed"], ["--behaviour", "T-9"], pytest.ExitCode.USAGE_ERROR),
    ],
)
def test_the_exit_status_follows_the_worst_verdict(pytester, verdicts, options, status):
    write_tests(pytester, *verdicts)

    assert pytester.runpytest(*options).ret == status


@pytest.mark.parametrize("option", ["--cluster-kubeconfig", "--cluster-reports"])
def test_a_path_outside_the_project_does_not_hide_its_settings(pytester, tmp_path, option):
    pytester.makeini("[pytest]\naddopts = --cluster-strict")
    write_tests(pytester, "passed", "skipped")

    result = pytester.runpytest_subprocess(option, tmp_path)

    result.assert_outcomes(passed=1, skipped=1)
    assert result.ret == 1


def test_workers_keep_the_settings_when_the_run_makes_a_path_outside_the_project(pytester, tmp_path):
    pytester.makeini("[pytest]\nxfail_strict = true")
    pytester.makepyfile("def test_settings(pytestconfig):\n    assert pytestconfig.inipath")
    reports = tmp_path / "reports"
    pytester.makeconftest(
        f"import os\ndef pytest_configure():\n    os.makedirs({str(reports)!r}, exist_ok=True)"
    )

    pytester.runpytest_subprocess("-n", "1", "--cluster-reports", reports).assert_outcomes(passed=1)


def test_workers_do_not_start_again_for_a_path_that_the_run_made(pytester, monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    write_tests(pytester, "passed")
    pytester.makeconftest(
        "import os\ndef pytest_configure(config):\n    os.makedirs('out', exist_ok=True)\n"
        "    assert hasattr(config, 'workerinput') == ('PYTEST_XDIST_WORKER' in os.environ)"
    )

    result = pytester.runpytest_subprocess("-n1", "--cluster-reports", "out")

    result.assert_outcomes(passed=1)


def test_the_debugger_has_the_terminal_after_a_path_option(pytester, tmp_path):
    write_tests(pytester, "failed")

    result = pytester.run(
        sys.executable, "-m", "pytest", "--pdb", "--cluster-reports", tmp_path, stdin=b"p 6 * 7, 'x'\nq\n"
    )

    assert "(42, 'x')" in result.stdout.str()


def test_each_verdict_reaches_junit_the_terminal_and_the_job_summary(pytester, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(pytester.path / "summary.md"))
    write_tests(pytester, *VERDICTS)

    result = pytester.runpytest("--junitxml=junit.xml")

    cases = ElementTree.parse(pytester.path / "junit.xml").iter("testcase")
    properties = [{one.get("name"): one.get("value") for one in case.iter("property")} for case in cases]
    assert [(one["behaviour"], one["verdict"]) for one in properties] == [
        (f"T-{n}", v) for n, v in enumerate(VERDICTS)
    ]
    result.stdout.fnmatch_lines(
        ["T-3: inconclusive", "  inconclusive: too little traffic", "skipped 1: no kubelet"]
    )
    assert "1 of 5 behaviours held" in (pytester.path / "summary.md").read_text()


def test_an_unrelated_run_imports_nothing_heavy_and_writes_nothing(pytester):
    pytester.makepyfile(
        """
        import sys
        def test_modules():
            assert "harness.plugin" in sys.modules
            assert not {"kubernetes", "tenacity", "pydantic", "grpc", "harness.kube"} & set(sys.modules)
        """
    )

    pytester.runpytest_subprocess().assert_outcomes(passed=1)
    assert not (pytester.path / "reports").exists()


def test_help_imports_neither_kubernetes_nor_locust():
    command = [sys.executable, "-X", "importtime", "-m", "harness", "--help"]

    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert "harness.cli.main" in imported
    assert not re.search(r"\| +(kubernetes|locust|pytest)$", imported, re.MULTILINE)


def test_parallel_workers_are_refused_a_shared_cluster(pytester):
    result = pytester.runpytest("-n2", "--cluster-kubeconfig=config")

    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*-n cannot be used on an existing cluster*"])


def test_a_bad_profile_is_one_message_and_status_2(pytester):
    pytester.makefile(".yaml", bad="version: 1\nnodez: {}")
    pytester.makepyfile("def test_one(cluster): pass\ndef test_two(cluster): pass")

    result = pytester.runpytest_subprocess("--cluster-provider=sim", "--cluster-profile=bad.yaml")

    assert result.ret == 2
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["kube-harness: *bad.yaml:2*nodez*"])


@pytest.mark.live
def test_the_examples_in_the_docs_pass_and_a_failure_leaves_its_evidence(pytester):
    pages = [(ROOT / page).read_text() for page in ("docs/how-to/write-a-test.md",)]
    examples = [block for page in pages for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL)]
    wrong = (
        "@behaviour('T-1')\ndef test_a_parked_pod_runs(namespace, expect):\n"
        "    expect.now(running(namespace.create(pod('web', parked=True))))"
    )
    pytester.makepyfile(
        test_wrong=HEADER + wrong, **{f"test_docs_{n}": text for n, text in enumerate(examples)}
    )

    result = pytester.runpytest_subprocess("--cluster-provider=sim", "--alluredir=results")

    result.assert_outcomes(passed="".join(examples).count("def test_"), failed=1)
    result.stdout.fnmatch_lines(
        ["T-1: a parked pod runs", "  expected  web is running", "  saw       web is unscheduled, at +*"],
        consecutive=True,
    )
    result.stdout.fnmatch_lines(["  history: reports/history/t-1.jsonl", "*simulated nodes*"])
    (failed,) = [
        text for path in pytester.path.glob("results/*-result.json") if "T-1" in (text := path.read_text())
    ]
    for attachment in ("timeline", "events", "history", "log: kube-scheduler"):
        assert f'"name": "{attachment}"' in failed


@pytest.mark.live
def test_a_cluster_that_a_test_asks_for_midway_is_judged_too(pytester):
    pytester.makepyfile(
        """
        def test_midway(request):
            request.getfixturevalue("cluster").recorder.close(catch_up=False)
        """
    )

    result = pytester.runpytest_subprocess("--cluster-provider=sim")

    assert result.ret == 3
    result.stdout.fnmatch_lines(["*the checkers could not judge the history*", "0 of 1 tests passed"])


def test_run_refuses_tests_that_it_would_leave_out(pytester):
    write_tests(pytester, "failed")

    result = pytester.run(sys.executable, "-m", "harness", "run", "--collect-only", pytester.path)

    assert result.ret == 2
    assert "run it with pytest" in result.stderr.str()
