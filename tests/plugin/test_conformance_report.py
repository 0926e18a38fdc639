"""The conformance report says `success` only of a whole run in which all passed; and comparing two."""

import shlex
from pathlib import Path

import pytest
import yaml

from harness.cli.main import main
from harness.report.conformance import read_report, write_report

SAMPLE = Path(__file__).with_name("conformance-v1.yaml")

# Small suites in place of the bundled ones, and only the name of a cluster. tests/existing uses a real one.
CONFTEST = """
import pathlib, types, pytest
from harness.plugin import _session, conformance

@pytest.fixture(autouse=True)
def provisioned(request):
    running = types.SimpleNamespace(provider="existing", simulated=False, profile=None)
    request.config.stash[_session.PROVISION] = types.SimpleNamespace(
        running=running, git_version="v1.33.5-eks-113cf36", describe=str, close=str, notice=None
    )

def pytest_configure(config):
    patch = pytest.MonkeyPatch()
    patch.setattr(conformance, "SUITES", pathlib.Path(__file__).parent)
    config.add_cleanup(patch.undo)
"""
MODULE = """
import os, pytest
from harness import *
pytestmark = pytest.mark.conformance

@pytest.fixture
def bad_teardown():
    yield
    raise SetupFailed("it stays")

@behaviour("{0}-1")
def test_first(): pass

@behaviour("{0}-2")
def test_second(request): {1}
"""


@pytest.fixture
def run(pytester):
    def run(*arguments, second="pass", quota=None):
        files = {"suites/conftest": CONFTEST, "suites/priority/test_classes": MODULE.format("PRI", second)}
        pytester.makepyfile(**files, **{"suites/quota/test_scopes": quota or MODULE.format("QUO", "pass")})
        paths = [] if any(word.startswith("suites") for word in arguments) else ["suites"]
        pytester.runpytest("-p", "no:locust", *paths, *arguments)
        path = pytester.path / "reports/conformance.yaml"
        return yaml.safe_load(path.read_text()) if path.exists() else None

    return run


def counts(report):
    return {outcome: count for outcome, count in report["statistics"].items() if count}


def test_a_whole_run_that_passes_is_a_success(run):
    report = run()

    assert (report["result"], counts(report)) == ("success", {"passed": 4})
    assert report["cluster"] == {"provider": "existing", "version": "v1.33.5-eks-113cf36", "simulated": False}
    assert report["reproduce"] == "kube-harness run --cluster-provider=existing"


@pytest.mark.parametrize(
    ("second", "outcome", "result"),
    [
        ("raise Unsupported('no kubelet')", "skipped", "partial"),
        ("pytest.xfail('no kubelet')", "skipped", "partial"),
        ("raise Inconclusive('unsure')", "inconclusive", "partial"),
        ("assert False", "failed", "failure"),
        ("raise SetupFailed('no room')", "broken", "failure"),
        ("request.getfixturevalue('bad_teardown')", "broken", "failure"),
    ],
)
def test_one_test_that_does_not_pass_spoils_its_area_and_the_whole(run, second, outcome, result):
    report = run(second=second)

    assert (report["result"], counts(report)) == (result, {"passed": 3, outcome: 1})
    assert [area["result"] for area in report["areas"]] == [result, "success"]
    assert report["areas"][0]["tests"][0].get("reason") == ("no kubelet" if outcome == "skipped" else None)


@pytest.mark.parametrize(
    ("arguments", "behaviours"),
    [
        (["-k", "first"], "PRI-1,QUO-1"),
        (["--behaviour=QUO-2"], "QUO-2"),
        (["suites/quota"], "QUO-1,QUO-2"),
        (["--ignore=suites/quota"], "PRI-1,PRI-2"),
        (["suites/quota", "suites/priority/test_classes.py::test_first"], "PRI-1,QUO-1,QUO-2"),
    ],
)
def test_any_way_of_leaving_a_test_out_makes_it_partial(run, arguments, behaviours):
    report = run(*arguments)

    assert report["result"] == "partial"
    assert shlex.split(report["reproduce"])[-1] == f"--behaviour={behaviours}"


def test_a_pass_on_a_stand_in_says_so(run):
    report = run(second="request.node.user_properties.append(('shown_on', 'stand-in'))")

    assert [test.get("standIn") for test in report["areas"][0]["tests"]] == [None, True]
    assert counts(report) == {"passed": 4, "passedOnStandIn": 1}
    assert [counts(area).get("passedOnStandIn") for area in report["areas"]] == [1, None]


def test_a_module_that_skips_itself_makes_it_partial(run):
    report = run(quota="import pytest\npytest.importorskip('absent')\npytestmark = pytest.mark.conformance")

    assert (report["result"], report["areas"][1]["uncollectedFiles"]) == ("partial", ["test_scopes.py"])


def test_an_interrupted_run_replaces_the_last_report(run):
    assert run()["result"] == "success"

    report = run(second="pytest.exit('enough')")

    assert (report["result"], counts(report)) == ("partial", {"passed": 1, "notRun": 3})


def test_a_run_that_selects_nothing_leaves_no_earlier_report(run):
    assert run()["result"] == "success"

    assert run("-k", "misspelt") is None


def test_a_test_whose_worker_dies_in_its_teardown_has_not_passed(run):
    report = run("-n1", second="request.addfinalizer(lambda: os._exit(1))")

    assert (report["result"], counts(report)) == ("partial", {"passed": 3, "notRun": 1})


def test_workers_give_one_report_with_what_they_deselected_or_died_in(run):
    report = run("-n2", "--deselect=suites/quota/test_scopes.py::test_first", second="os._exit(1)")

    assert (report["result"], counts(report)) == ("partial", {"passed": 2, "notRun": 2})
    assert [area["tests"][0]["reason"] for area in report["areas"]] == [
        "the run ended before it did",
        "it was not selected",
    ]


def test_nothing_that_could_hold_a_credential_is_written(run):
    report = run("--cluster-kubeconfig=hunter2", "--cluster-context=hunter2", second="assert 'hunter2' == ''")

    assert "hunter2" not in str(report)
    assert "--cluster-kubeconfig=KUBECONFIG --cluster-context=CONTEXT" in report["reproduce"]


@pytest.fixture
def compare(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def compare(before, after):
        for name, text in (("before", before), ("after", after)):
            (tmp_path / name).write_text(text)
        status = main(["compare", str(tmp_path / "before"), str(tmp_path / "after")])
        return status, "".join(capsys.readouterr())

    return compare


def with_outcome(outcome, **more):
    report = yaml.safe_load(SAMPLE.read_text())
    tests = next(area["tests"] for area in report["areas"] if area["name"] == "priority")
    tests[0] |= {"outcome": outcome, "reason": "\x1b[2J", **more}
    del tests[: outcome == "absent"]
    return yaml.safe_dump(report)


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ("passed", "failed", 1),
        ("absent", "broken", 1),
        ("broken", "failed", 1),
        ("failed", "broken", 3),
        ("passed", "skipped", 3),
        ("passed", "absent", 3),
        ("failed", "skipped", 3),
        ("failed", "passed", 0),
        ("skipped", "passed", 0),
    ],
)
def test_a_comparison_fails_on_a_new_failure_and_does_not_pass_a_lost_test(compare, before, after, status):
    ended, said = compare(with_outcome(before), with_outcome(after))

    assert ended == status
    assert f"{before} -> {after}".replace("absent", "notRun") in said
    assert said.endswith("1 test changed\n")
    assert "\x1b" not in said


@pytest.mark.parametrize("before", ["passed", "failed"])
def test_a_pass_on_a_stand_in_does_not_replace_a_result_on_the_real_thing(compare, before):
    real, stood_in = with_outcome(before), with_outcome("passed", standIn=True)

    status, said = compare(real, stood_in)

    assert status == 3
    assert f"{before} -> passed on a stand-in" in said
    assert compare(stood_in, stood_in)[0] == 0


def test_a_comparison_with_a_run_that_judged_nothing_does_not_pass(compare):
    skipped = SAMPLE.read_text().replace("outcome: passed", "outcome: skipped")

    assert compare(skipped, skipped)[0] == 3


def test_a_comparison_shows_a_new_adaptation(compare):
    report = yaml.safe_load(SAMPLE.read_text())
    report["cluster"]["adaptations"] = ["a quota was needed"]

    assert "newly adapted: a quota was needed" in compare(SAMPLE.read_text(), yaml.safe_dump(report))[1]


def test_an_old_failure_is_counted_but_is_no_change(compare):
    status, said = compare(
        with_outcome("failed"), "\ufeff# kept\r\n---\r\n" + with_outcome("failed") + "---\n"
    )

    assert (status, said.splitlines()[-1]) == (0, "0 tests changed; 1 still failing")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not one conformance report"),
        ("[]", "is not one conformance report"),
        (SAMPLE.read_text().replace("test/v1", "test/v2"), "after:1: this kube-harness reads"),
        (with_outcome("pased"), "outcome: Input should be"),
    ],
    ids=["empty", "a list", "a later format", "a misspelling"],
)
def test_what_is_not_a_report_is_refused(compare, text, message):
    status, said = compare(SAMPLE.read_text(), text)

    assert status == 2
    assert message in said


def test_a_stored_report_opens_whole(tmp_path):
    write_report(read_report(SAMPLE), tmp_path / "again.yaml")

    assert yaml.safe_load((tmp_path / "again.yaml").read_text()) == yaml.safe_load(SAMPLE.read_text())
