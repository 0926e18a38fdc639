"""In the recording, `batch` (priority 10) is evicted for memory.

`web` (1000) is further over its request. `thrifty` (1) and `trigger` are within theirs.
"""

import pytest

from harness.kube.objects import uid_of
from tests.checkers.altering import Draft


@pytest.fixture
def draft():
    return Draft("eviction")


def set_usage(draft, name, **figures):
    uid = uid_of(draft.first("Pod", name).body)
    for sample in draft.of("usage"):
        sample.body["pods"].get(uid, {}).update(figures)
    return draft


def starve(draft, resource):
    message = f"The node was low on resource: {resource}. "
    draft.edit("Event", "batch", {"message": message})
    return draft.edit("Pod", "batch", {"status": {"conditions": None, "message": message}})


def test_a_real_eviction_passes(draft):
    assert draft.verdict("eviction") == "passed"


def test_a_lower_priority_over_its_request_must_go_first(draft):
    assert draft.edit("Pod", "web", {"spec": {"priority": 5}}).verdict("eviction") == "failed"
    lines = draft.says("eviction").splitlines()
    assert "but web ranked first" in lines[1]
    assert [line.split()[:3] for line in lines[3:6]] == [
        ["web", "yes", "5"],
        ["batch", "yes", "10"],
        ["thrifty", "no", "1"],
    ]


def test_a_pod_within_its_request_must_outlast_any_that_is_over(draft):
    assert draft.resize("batch", requests={"memory": "300Mi"}).verdict("eviction") == "failed"


@pytest.mark.parametrize(("request_", "verdict"), [("20Mi", "failed"), ("150Mi", "passed")])
def test_at_equal_priority_the_larger_excess_must_go_first(draft, request_, verdict):
    draft.edit("Pod", "web", {"spec": {"priority": 10}}).resize("web", requests={"memory": request_})
    assert draft.verdict("eviction") == verdict


def test_a_critical_pod_must_not_go_and_is_no_rival(draft):
    draft.edit("Pod", "web", {"spec": {"priority": 5}})
    draft.edit("Pod", "web", {"metadata": {"annotations": {"kubernetes.io/config.mirror": "x"}}})
    assert draft.verdict("eviction") == "passed"
    assert draft.edit("Pod", "batch", {"spec": {"priority": 2_000_000_000}}).verdict("eviction") == "failed"


@pytest.mark.parametrize("resource", ["pids", "inodes"])
def test_for_counts_requests_give_no_shelter(draft, resource):
    set_usage(starve(draft, resource), "thrifty", **{resource: 50})
    assert draft.verdict("eviction") == "failed"
    assert draft.edit("Pod", "thrifty", {"spec": {"priority": 11}}).verdict("eviction") == "passed"


def test_disk_is_held_against_the_storage_request(draft):
    set_usage(set_usage(starve(draft, "ephemeral-storage"), "batch", disk=90 << 20), "thrifty", disk=50 << 20)
    assert draft.verdict("eviction") == "failed"
    assert draft.resize("thrifty", requests={"ephemeral-storage": "60Mi"}).verdict("eviction") == "passed"


def test_a_pod_without_figures_may_go_first(draft):
    starve(draft, "memory").edit("Pod", "web", {"spec": {"priority": 5}})
    for sample in draft.of("usage"):
        sample.body["pods"].pop(uid_of(draft.first("Pod", "batch").body), None)
    assert draft.verdict("eviction") == "passed"


def test_an_eviction_without_samples_is_inconclusive(draft):
    assert draft.drop(draft.of("usage")).verdict("eviction") == "inconclusive"
    assert "usage went unrecorded" in draft.says("eviction")


def test_a_victim_that_may_have_outgrown_the_last_sample_is_inconclusive(draft):
    set_usage(starve(draft, "pids"), "thrifty", pids=50).edit("Pod", "thrifty", {"spec": {"priority": 10}})
    draft.drop([sample for sample in draft.of("usage") if sample.at >= draft.first("Event", "batch").at])
    assert draft.verdict("eviction") == "inconclusive"


def test_a_storage_limit_has_no_ranking(draft):
    message = {"message": 'Usage of EmptyDir volume "scratch" exceeds the limit "10Mi". '}
    draft.edit("Event", "batch", message | {"metadata": {"annotations": None}})
    draft.edit("Pod", "batch", {"status": {"conditions": None} | message})
    assert draft.findings("eviction") == []
