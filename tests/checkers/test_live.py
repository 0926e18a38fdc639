"""A test may end at any point of a preemption. The recording is played up to that point, and on if asked."""

import copy
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from harness.checkers import check
from harness.checkers.core import live
from harness.errors import Inconclusive
from harness.history import History, State
from harness.kube.pods import disruption_of
from harness.verdict import worst
from tests.checkers.altering import Draft


class Replay:
    def __init__(self, draft, at):
        self.draft, self.at, self.caught_up = copy.copy(draft), at, at

    def now(self):
        return self.at

    def sleep(self, seconds):
        self.at += seconds + 0.001

    def catch_up(self):
        self.caught_up = self.at

    def note(self, topic, body):
        self.draft.add(self.at, "note", topic, **body)

    def history(self):
        return History([one for one in self.draft.records if one.at <= self.caught_up], self.draft.about)

    def follow(self):
        return nullcontext(SimpleNamespace(state=State(self.history()).copy()))

    def verdict(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(live, "time", self)
            return worst(finding.verdict for finding in live.judge_live(self).findings)


@pytest.fixture
def draft():
    return Draft("preemption")


@pytest.fixture
def marked(draft):
    return draft.first("Pod", "web", where=disruption_of).at


def test_a_sound_preemption_passes_wherever_the_test_ends(draft, marked):
    assert worst(one.verdict for one in check(Replay(draft, marked).history())) == "inconclusive"
    assert {Replay(draft, one.at).verdict() for one in draft.records if one.at >= marked} == {"passed"}


def needing_two_victims(draft):
    draft.drop([one for one in draft.records if one.at >= draft.first("Pod", "pinned").at])
    slots = draft.first("Pod", "urgent").body["spec"]["containers"][0]["resources"]["requests"]
    return draft.resize("urgent", requests=dict.fromkeys(slots, "2"))


def test_a_second_victim_may_be_marked_after_the_preemptor_is_bound(draft):
    needing_two_victims(draft)
    bound = draft.first("Pod", "urgent", where=lambda pod: pod["spec"].get("nodeName")).at
    mark = {"status": {"conditions": draft.first("Pod", "web", disruption_of).body["status"]["conditions"]}}
    draft.insert(draft.of("Pod", "guarded")[-1], mark, before=draft.of("Pod", "urgent")[-1])

    assert worst(one.verdict for one in check(Replay(draft, bound).history())) == "failed"
    assert Replay(draft, bound).verdict() == "passed"


@pytest.mark.parametrize(
    "change",
    [{"status": {"phase": "Succeeded"}}, {"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}],
)
def test_a_spared_pod_that_leaves_later_of_its_own_accord_excuses_nothing(draft, change):
    needing_two_victims(draft)
    bound = draft.first("Pod", "urgent", where=lambda pod: pod["spec"].get("nodeName")).at
    draft.insert(draft.of("Pod", "guarded")[-1], change, before=draft.of("Pod", "urgent")[-1])

    assert Replay(draft, bound).verdict() == "failed"


def test_a_scheduler_that_stalls_between_victims_does_not_pass_for_having_had_no_time(draft, marked):
    needing_two_victims(draft)
    draft.drop([one for one in draft.records if one.at > marked + 0.4])

    assert Replay(draft, marked).verdict() == "inconclusive"


def test_a_wrong_victim_still_fails(draft, marked):
    draft.drop(draft.of("PodDisruptionBudget"))
    assert Replay(draft, marked).verdict() == "failed"


@pytest.mark.parametrize(("sound", "after"), [(True, 1), (False, 4)])
def test_no_time_is_spent_on_a_pass_or_on_an_old_preemption(draft, marked, sound, after):
    replay = Replay(draft if sound else draft.drop(draft.of("PodDisruptionBudget")), marked + after)
    assert replay.verdict() == ("passed" if sound else "failed")
    assert replay.now() == marked + after


def test_a_failure_stands_if_no_more_can_be_recorded(draft, marked):
    def cut_off():
        raise Inconclusive("the watch lags")

    replay = Replay(draft.drop(draft.of("PodDisruptionBudget")), marked + 1)
    replay.catch_up = cut_off
    assert replay.verdict() == "failed"
