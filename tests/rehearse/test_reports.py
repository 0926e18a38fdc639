import copy
import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from harness.errors import HarnessError
from harness.findings import Finding
from harness.rehearse import kinds
from harness.rehearse.accepted import apply_accepted, read_accepted
from harness.rehearse.explain.refusals import explain_overshoot
from harness.rehearse.findings import Report
from harness.rehearse.formats import render
from harness.verdict import Verdict

STUCK = Finding(kinds.ROLLOUT_STUCK, "shop/Deployment/web", "No room.", "Add some.")
HOSTILE = Finding(kinds.CREATE_REFUSED, "shop/Job/etl", "<img src=x> | [a](b)\n@all \x1b[2J", "]]> &.")
VERSION_1 = """
version: 1
accepted:
  - {kind: rollout-stuck, object: shop/*, reason: the quota is being raised}
  - {kind: preempted, object: shop/Deployment/web}
"""


def accepting(tmp_path, text, *findings):
    (tmp_path / "known").write_text(text)
    report = Report(findings=list(findings), kubernetes="1.34")  # something was played
    apply_accepted(report, read_accepted(tmp_path / "known"))
    return report


def test_only_new_findings_fail(tmp_path):
    assert accepting(tmp_path, VERSION_1, STUCK).verdict == Verdict.PASSED
    report = accepting(tmp_path, VERSION_1, STUCK, HOSTILE)
    assert (report.verdict, report.findings, report.accepted) == (Verdict.FAILED, [HOSTILE], [STUCK])
    assert report.unused_acceptances == [f"preempted shop/Deployment/web ({tmp_path}/known:5)"]


def test_an_earlier_report_serves_as_the_accepted_findings(tmp_path):
    assert accepting(tmp_path, render(Report(findings=[STUCK]), "json"), STUCK, HOSTILE).findings == [HOSTILE]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2\naccepted: []", "known:1: .* upgrade"),
        ("accepted:\n- kind: preempted", "known:2: an entry needs"),
    ],
)
def test_a_bad_file_of_accepted_findings_is_refused(tmp_path, text, message):
    with pytest.raises(HarnessError, match=message):
        accepting(tmp_path, text)


def test_a_cluster_that_did_not_settle_never_passes():
    report = Report(unsettled="It did not settle.")
    assert report.verdict.exit_status == 3
    assert json.loads(render(report, "json"))["verdict"] == "inconclusive"
    assert ElementTree.fromstring(render(report, "junit")).find("testsuite").get("errors") == "1"
    assert all("No findings" not in render(report, form) for form in ("text", "markdown"))


def test_words_from_the_input_stay_text():
    report = Report(findings=[HOSTILE], accepted=[STUCK])
    assert "\x1b" not in render(report, "text")
    assert r"\<img src=x\> \| \[a\](b) `@all`" in render(report, "markdown")
    assert json.loads(render(report, "json"))["findings"][0]["cause"] == HOSTILE.cause
    suite = ElementTree.fromstring(render(report, "junit")).find("testsuite")
    assert (suite.get("failures"), suite.get("skipped")) == ("1", "1")
    assert "<img src=x>" in suite.find("testcase/failure").text


@pytest.mark.parametrize(("before", "overshot"), [(1, True), (3, False)])
def test_usage_that_rises_past_a_quota_is_an_overshoot(before, overshot):
    quota = {"metadata": {"name": "compute"}, "status": {"hard": {"pods": "2"}, "used": {"pods": "3"}}}
    assert bool(explain_overshoot(quota, {"pods": before})) == overshot


def test_what_a_report_accepted_during_a_step_is_not_accepted_from_the_start(tmp_path):
    earlier = render(Report(findings=[replace(STUCK, step="--drain worker-1")]), "json")

    assert accepting(tmp_path, earlier, replace(STUCK, step="--drain worker-2")).findings == []
    assert accepting(tmp_path, earlier, STUCK).findings == [STUCK]


@pytest.mark.parametrize(
    ("figures", "worse"),
    [({"pods": 3}, True), ({"pods": 2}, False), ({"pods": 1}, False), ({"pods": 1, "budgets": 2}, True)],
)
def test_worse_is_decided_by_figures_and_not_by_words(figures, worse):
    before = replace(STUCK, figures={"pods": 2})
    assert replace(STUCK, cause="Other words.", figures=figures).is_worse_than(before) == worse


def test_the_released_name_of_the_fix_keeps_working():
    report = Report(findings=[replace(STUCK, figures={"pods": 2})])
    (entry,) = json.loads(render(report, "json"))["findings"]
    assert entry["mend"] == entry["fix"] == STUCK.mend == "Add some."
    assert (entry["kind"], entry["figures"]) == ("rollout-stuck", {"pods": 2})
    assert "Fix: Add some." in render(report, "text")


def test_a_copy_of_a_finding_keeps_its_kind():
    assert copy.deepcopy(STUCK).kind.meaning == kinds.ROLLOUT_STUCK.meaning
