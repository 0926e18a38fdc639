"""In the recording, `urgent` spares `guarded` (10, under a budget) and `api` (100), and takes `web` (50).

Then `pinned`, which can go nowhere else, takes `guarded`.
"""

import pytest

from harness.kube.pods import disruption_of
from tests.checkers.altering import Draft


@pytest.fixture
def draft():
    """The history up to the second preemptor."""
    whole = Draft("preemption")
    return whole.drop([one for one in whole.records if one.at >= whole.first("Pod", "pinned").at])


def marking(draft, name):
    return draft.first("Pod", name, where=disruption_of)


def test_a_real_preemption_passes(draft):
    assert draft.verdict("preemption") == "passed"
    assert "preemptions: 1" in draft.says("preemption")


def test_a_break_of_a_budget_is_legal_and_says_that_no_other_victim_existed():
    (finding,) = Draft("preemption").findings("budgets")
    assert (finding.verdict, finding.remark) == ("passed", True)
    assert "pinned preempted guarded" in str(finding)
    assert "no other victim existed" in str(finding)


def test_a_break_of_a_budget_that_the_scheduler_ignores_names_the_other_victim(draft):
    draft.edit("PodDisruptionBudget", "", {"spec": {"selector": {"matchLabels": None}}})
    draft.edit("Pod", "guarded", {"spec": {"priority": 60}})
    draft.edit("Pod", "api", {"metadata": {"namespace": "elsewhere"}})
    assert draft.verdict("preemption") == "passed"
    assert "another choice would have broken no budget: api on worker-2" in draft.says("budgets")


def test_sparing_the_lower_pod_without_a_budget_fails_and_shows_the_ranking(draft):
    draft.drop(draft.of("PodDisruptionBudget"))
    assert draft.verdict("preemption") == "failed"
    said = draft.says("preemption")
    assert "expected guarded on worker-1\nsaw web on worker-1" in said
    assert said.index("worker-1 web 50") < said.index("worker-1 guarded 10")


def test_passing_over_a_cheaper_node_fails(draft):
    draft.edit("Pod", "api", {"spec": {"priority": 20}})
    assert draft.verdict("preemption") == "failed"
    assert "expected api on worker-2" in draft.says("preemption")


@pytest.mark.parametrize(
    "closed", [{"unschedulable": True}, {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}]
)
def test_a_cheaper_node_that_is_closed_does_not_count(draft, closed):
    draft.edit("Pod", "api", {"spec": {"priority": 20}}).edit("Node", "worker-2", {"spec": closed})
    assert draft.verdict("preemption") == "passed"


def test_preempting_while_a_node_has_room_fails(draft):
    draft.drop(draft.of("Pod", "api"))
    assert draft.verdict("preemption") == "failed"
    assert "worker-2 had room" in draft.says("preemption")


@pytest.mark.parametrize(("earlier", "verdict"), [(1, "passed"), (4, "failed")])
def test_room_that_came_free_is_overlooked_only_for_as_long_as_a_cache_may_lag(draft, earlier, verdict):
    arrival = draft.first("Pod", "urgent")
    draft.insert(draft.of("Pod", "api")[-1], {}, before=arrival, type="deleted", earlier=earlier)
    assert draft.verdict("preemption") == verdict
    assert "worker-2 had room" in draft.says("preemption")


@pytest.mark.parametrize("change", [{"priority": 50}, {"preemptionPolicy": "Never"}])
@pytest.mark.parametrize("with_events", [True, False])
def test_a_preemptor_without_the_right_fails(draft, change, with_events):
    draft.edit("Pod", "urgent", {"spec": change})
    if not with_events:
        draft.drop(draft.of("Event"))
    assert draft.verdict("preemption") == "failed"


def test_events_are_not_needed(draft):
    assert draft.drop(draft.of("Event")).verdict("preemption") == "passed"


def test_of_two_tied_pods_either_may_go_but_not_both(draft):
    start = draft.of("Pod", "guarded")[-1].body["status"]["startTime"]
    draft.drop(draft.of("PodDisruptionBudget")).edit("Pod", "guarded", {"spec": {"priority": 50}})
    draft.edit("Pod", "web", {"status": {"startTime": start}})
    assert draft.verdict("preemption") == "passed"

    mark = marking(draft, "web")
    conditions = {"status": {"conditions": mark.body["status"]["conditions"]}}
    draft.insert(draft.of("Pod", "guarded")[-1], conditions, before=mark)
    assert draft.verdict("preemption") == "failed"
    assert "saw guarded and web on worker-1" in draft.says("preemption")


def test_a_preemptor_that_is_bound_with_too_few_victims_fails(draft):
    (slot,) = draft.first("Pod", "urgent").body["spec"]["containers"][0]["resources"]["requests"]
    assert draft.resize("urgent", requests={slot: "2"}).verdict("preemption") == "failed"


def test_room_held_for_another_nominee_explains_a_dearer_node(draft):
    arrival = draft.first("Pod", "urgent")
    draft.edit("Pod", "api", {"spec": {"priority": 20}})
    rival = {"metadata": {"name": "rival", "uid": "rival"}, "status": {"nominatedNodeName": "worker-2"}}
    assert draft.insert(arrival, rival, before=arrival, type="added").verdict("preemption") == "passed"


def test_a_pod_that_was_placed_and_then_deleted_unbound_explains_room_that_went_unused(draft):
    arrival = draft.first("Pod", "urgent")
    ghost = {"metadata": {"name": "ghost", "uid": "ghost"}}
    draft.drop(draft.of("Pod", "api")).insert(arrival, ghost, before=arrival, type="added")
    draft.insert(arrival, ghost, before=marking(draft, "web"), type="deleted")
    assert draft.verdict("preemption") == "passed"


def test_a_budget_that_arrives_late_on_its_own_watch_still_counts(draft):
    draft.move(draft.of("PodDisruptionBudget"), to=marking(draft, "web").at + 4)
    assert draft.verdict("preemption") == "passed"


def test_victims_that_volumes_might_explain_are_inconclusive(draft):
    draft.edit("Pod", "api", {"spec": {"priority": 20}})
    draft.edit("Pod", "urgent", {"spec": {"volumes": [{"name": "data", "persistentVolumeClaim": {}}]}})
    assert draft.verdict("preemption") == "inconclusive"
    assert "urgent uses persistent volumes" in draft.says("preemption")


def test_a_preemptor_from_an_unrecorded_namespace_is_inconclusive(draft):
    draft.drop([*draft.of("Pod", "urgent"), *draft.of("Event")])
    assert draft.verdict("preemption") == "failed"
    draft.about["scope"] = "namespaces"
    assert draft.verdict("preemption") == "inconclusive"


def test_hidden_nodes_are_inconclusive(draft):
    draft.drop(draft.of("Node")).add(
        0, "note", "unrecorded", kind="Node", reason="this user may not list nodes"
    )
    assert draft.verdict("preemption") == "inconclusive"


def test_a_spread_rule_explains_a_second_victim():
    draft = Draft("topology")
    assert draft.verdict("preemption") == "passed"
    draft.edit("Pod", "urgent", {"spec": {"topologySpreadConstraints": None}})
    assert draft.verdict("preemption") == "failed"
    assert "expected lowest on worker-1\nsaw lowest and middle on worker-1" in draft.says("preemption")


def affinity(sense, app):
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": app}}}
    return {"spec": {"affinity": {sense: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}}


@pytest.mark.parametrize(("owner", "target"), [("urgent", "web"), ("web", "urgent")])
def test_anti_affinity_in_either_direction_explains_a_higher_victim(draft, owner, target):
    draft.drop(draft.of("PodDisruptionBudget")).edit("Pod", owner, affinity("podAntiAffinity", target))
    assert draft.verdict("preemption") == "passed"


def test_a_host_port_explains_a_higher_victim(draft):
    draft.drop(draft.of("PodDisruptionBudget"))
    for record in [*draft.of("Pod", "urgent"), *draft.of("Pod", "web")]:
        record.body["spec"]["containers"][0]["ports"] = [{"hostPort": 80, "protocol": "TCP"}]
    assert draft.verdict("preemption") == "passed"


@pytest.mark.parametrize(("priority", "verdict"), [(10, "failed"), (2000, "passed")])
def test_affinity_must_hold_without_the_lower_pods(draft, priority, verdict):
    draft.edit("Pod", "urgent", affinity("podAffinity", "guarded"))
    assert draft.edit("Pod", "guarded", {"spec": {"priority": priority}}).verdict("preemption") == verdict


def test_a_victim_from_before_the_history_is_not_judged(draft):
    mark = marking(draft, "web")
    draft.records = [mark._replace(type="listed")]
    assert draft.findings() == []
