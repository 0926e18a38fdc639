"""In the recording, one of three replicas is evicted under `maxUnavailable: 30%`, which rounds up to one."""

import pytest

from harness.kube.objects import name_of
from harness.kube.pods import disruption_of, is_ready
from tests.checkers.altering import Draft

UNREADY = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}


@pytest.fixture
def draft():
    return Draft("budget")


@pytest.fixture
def mark(draft):
    return draft.first("Pod", where=disruption_of)


@pytest.fixture
def bystander(draft, mark):
    return draft.first("Pod", where=lambda pod: is_ready(pod) and name_of(pod) != name_of(mark.body))


def test_a_real_eviction_passes(draft):
    assert draft.verdict("budgets") == "passed"


@pytest.mark.parametrize(
    ("limit", "verdict"),
    [
        ({"minAvailable": 2}, "passed"),
        ({"minAvailable": 3}, "failed"),
        ({"minAvailable": "66%"}, "passed"),
        ({"minAvailable": "67%"}, "failed"),
        ({"maxUnavailable": 0}, "failed"),
        ({"maxUnavailable": "1%"}, "passed"),
        ({}, "failed"),
    ],
)
def test_the_requirement_comes_from_the_spec_whatever_the_status_says(draft, limit, verdict):
    draft.edit("PodDisruptionBudget", "", {"spec": {"maxUnavailable": None} | limit})
    assert draft.verdict("budgets") == verdict


def test_replicas_that_are_missing_count_against_the_budget(draft):
    assert draft.edit("Deployment", "web", {"spec": {"replicas": 8}}).verdict("budgets") == "failed"
    assert "left 2 healthy; the budget web requires 5" in draft.says("budgets")


def test_a_second_eviction_at_the_same_instant_is_not_excused_by_any_cache(draft, mark, bystander):
    draft.insert(bystander, {"status": {"conditions": mark.body["status"]["conditions"]}}, before=mark)
    assert draft.verdict("budgets") == "failed"


@pytest.mark.parametrize(("earlier", "verdict"), [(1, "passed"), (4, "failed")])
def test_an_unready_pod_is_overlooked_only_for_as_long_as_a_cache_may_lag(
    draft, mark, bystander, earlier, verdict
):
    assert draft.insert(bystander, UNREADY, before=mark, earlier=earlier).verdict("budgets") == verdict


def test_evicting_an_unready_pod_spends_nothing(draft, mark):
    victim = draft.first("Pod", name_of(mark.body), where=is_ready)
    draft.edit("PodDisruptionBudget", "", {"spec": {"maxUnavailable": 1}})
    draft.insert(victim, UNREADY, before=mark, earlier=4)
    assert [(one.verdict, one.remark) for one in draft.findings("budgets")] == [("passed", False)]
    assert (
        draft.edit("PodDisruptionBudget", "", {"spec": {"maxUnavailable": 0}}).verdict("budgets") == "failed"
    )


def test_an_eviction_is_inconclusive_when_budgets_are_hidden(draft):
    draft.drop(draft.of("PodDisruptionBudget"))
    draft.add(0, "note", "unrecorded", kind="PodDisruptionBudget", reason="this user may not list them")
    assert draft.verdict("budgets") == "inconclusive"
