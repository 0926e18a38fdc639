"""Judging a whole history, in Python and from the command line."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.checkers import Checker, check
from harness.checkers.core.order import in_written_order
from harness.checkers.core.run import judge
from harness.cli.main import main
from harness.history import History, HistoryWriter
from harness.kube.objects import revision_of
from tests.checkers.altering import HISTORIES, Draft

RECORDED = sorted(path.stem for path in HISTORIES.glob("*.jsonl"))
OUTAGE = {"name": "kill", "target": "kube-apiserver"}


@pytest.fixture
def run(tmp_path, capsys):
    def check_file(content):
        path = tmp_path / "history.jsonl"
        if isinstance(content, Draft):
            writer = HistoryWriter(path, content.about)
            writer.append(content.records)
            writer.finish(99)
        else:
            path.write_bytes(content)
        return main(["check", str(path)]), "".join(capsys.readouterr())

    return check_file


@pytest.fixture
def lines():
    return (HISTORIES / "preemption.jsonl").read_bytes().splitlines(keepends=True)


def bad_history():
    return Draft("admission").edit("Pod", "sized", {"spec": {"priority": 1}})


def test_a_good_history_exits_0_and_a_bad_one_1(run):
    status, said = run(Draft("admission"))
    assert (status, said.splitlines()[-1].split()[-1]) == (0, "passed")
    status, said = run(bad_history())
    assert (status, said.split(":")[:2]) == (1, ["failed", " priority"])


def test_the_command_says_how_much_each_checker_judged_excused_and_did_not_cover(run):
    draft = Draft("admission")
    default = draft.first("PriorityClass", where=lambda one: one.get("globalDefault"))
    draft.insert(default, {}, before=draft.first("Pod", "late"), type="deleted", earlier=1)
    draft.edit("ResourceQuota", "", {"spec": {"hard": {"services": "1"}}})
    rows = [" ".join(line.split()) for line in run(draft)[1].splitlines()]
    assert rows[-6:-1] == [
        "checker of judged excused not covered",
        "limit ranges pods 3 0 0",
        "priority pods 2 1 0",
        "quota charges 3 0 1",
        "not covered: quota: 1 of quotas on other objects than pods",
    ]


def test_a_failure_that_a_later_gap_puts_in_doubt_is_not_counted_as_judged():
    draft = bad_history()
    draft.gap("PriorityClass", around=draft.first("Pod", "late"))
    draft.of("PriorityClass")[-1].body["since"] = 0
    counts = {one.checker: one.figures for one in judge(History(draft.records, draft.about)).counts}
    assert counts["priority"] == (2, 0, 1)


def test_a_truncated_history_is_judged_as_far_as_it_goes_and_is_inconclusive(run, lines):
    status, said = run(b"".join(lines[:-2]) + lines[-2][:40])
    assert status == 3
    assert "the history was cut short" in said
    assert "passed: preemption" in said


def test_a_failure_before_the_cut_still_counts(run, tmp_path):
    run(bad_history())
    assert run(b"".join((tmp_path / "history.jsonl").read_bytes().splitlines(keepends=True)[:-1]))[0] == 1


def test_a_corrupt_history_names_the_line(run, lines):
    lines[6] = b"{not json\n"
    status, said = run(b"".join(lines))
    assert status == 2
    assert "history.jsonl:7: corrupt record" in said


def test_a_newer_format_says_so(run, lines):
    status, said = run(b"".join([lines[0].replace(b'"version":1', b'"version":2'), *lines[1:]]))
    assert status == 2
    assert "newer" in said


def test_a_history_with_nothing_to_judge_does_not_pass(run, lines):
    status, said = run(lines[0] + lines[-1])
    assert status == 3
    assert "nothing that a checker judges" in said


def test_a_checker_that_crashes_is_inconclusive_and_the_others_go_on():
    draft = Draft("admission").edit("LimitRange", "", {"spec": {"limits": [{}]}})
    assert [finding.verdict for finding in draft.findings("limit ranges")] == ["inconclusive"]
    assert "the checker broke on the Pod record" in draft.says("limit ranges")
    assert draft.verdict("quota") == "passed"


def test_a_gap_is_inconclusive_unless_the_test_stopped_the_api_server():
    draft = Draft("admission")
    late = draft.first("Pod", "late")
    assert draft.gap("Pod", around=late).verdict() == "inconclusive"
    draft.add(late.at - 1, "note", "fault", **OUTAGE, phase="start")
    draft.add(late.at, "note", "fault", **OUTAGE, phase="end")
    assert draft.verdict() == "inconclusive", "no listing follows the gap"
    for name in ("sized", "late"):
        draft.add(late.at + 0.5, "listed", "Pod", **draft.of("Pod", name)[-1].body)
    assert draft.verdict() == "passed"
    assert draft.edit("Pod", "late", {"spec": {"priority": 1}}).verdict() == "inconclusive"


def test_a_fault_on_something_named_like_the_api_server_excuses_nothing():
    draft = Draft("admission")
    late = draft.first("Pod", "late")
    for at, phase in ((late.at - 1, "start"), (late.at, "end")):
        draft.add(at, "note", "fault", name="pod kill", target="shop-api-server-1", phase=phase)
    assert draft.gap("Node", around=late).verdict() == "inconclusive"
    assert draft.edit("Pod", "late", {"spec": {"priority": 1}}).verdict() == "failed"


def test_only_the_first_few_failures_are_kept():
    class Grumbler(Checker):
        name, promise, case, reads = "grumbler", "nothing happens", "records", ("Pod",)

        def observe(self, record, now):
            self.failed(now.at, "something happened")

    draft = Draft("preemption")
    findings = check(History(draft.records), [Grumbler])
    assert len(findings) == 11
    assert f"{len(draft.of('Pod')) - 10} more records (failed) are not shown" in str(findings[-1])


@settings(max_examples=25)
@given(name=st.sampled_from(RECORDED), seed=st.integers())
def test_no_skew_between_the_watches_changes_a_verdict(name, seed):
    draft = Draft(name)
    delays = {
        kind: random.Random(f"{seed}{kind}").uniform(0, 0.9) for kind in {one.kind for one in draft.records}
    }
    skewed = (one._replace(at=one.at + delays[one.kind] * (one.type != "listed")) for one in draft.records)
    draft.records = sorted(skewed, key=lambda one: one.at)

    assert draft.verdict() == "passed"
    watched = [one for one in in_written_order(draft.records) if one.is_object and one.kind != "Event"]
    assert [revision_of(one.body) for one in watched] == sorted(revision_of(one.body) for one in watched)
