"""The same history, judged by the rules of different versions. test_preemption.py describes the recording."""

import pytest

from harness.cli.main import main
from harness.kube.objects import is_terminating
from harness.kube.pods import disruption_of
from tests.checkers.altering import HISTORIES, Draft

UNSCHEDULABLE = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}


def on(version):
    whole = Draft("preemption")
    whole.about["kubernetes"] = version
    return whole.drop([one for one in whole.records if one.at >= whole.first("Pod", "pinned").at])


@pytest.mark.parametrize(("version", "verdict"), [("1.37", "failed"), ("1.38", "passed")])
def test_a_budget_with_an_empty_selector_explains_a_choice_from_1_38(version, verdict):
    draft = on(version).edit("PodDisruptionBudget", "", {"spec": {"selector": {"matchLabels": None}}})
    draft.edit("Pod", "guarded", {"metadata": {"labels": None}})
    for name in ("web", "api"):
        draft.edit("Pod", name, {"metadata": {"namespace": "elsewhere"}})
    assert draft.drop(draft.of("Event")).verdict("preemption") == verdict


@pytest.mark.parametrize(
    ("version", "conditions", "verdict"),
    [("1.34", [], "failed"), ("1.35", [], "passed"), ("1.35", [UNSCHEDULABLE], "failed")],
)
def test_a_lower_pod_that_is_being_bound_takes_room_from_1_35(version, conditions, verdict):
    draft = on(version)
    waiting = {"conditions": conditions, "nominatedNodeName": "worker-2"}
    draft.edit("Pod", "api", {"spec": {"nodeName": None}, "status": waiting})
    assert draft.verdict("preemption") == verdict


@pytest.mark.parametrize(("version", "doubted"), [("1.35", True), ("1.36", False)])
def test_a_victim_that_is_being_bound_goes_back_to_the_queue_from_1_36(version, doubted):
    draft = on(version)
    draft.drop([one for one in draft.of("Pod", "web") if disruption_of(one.body) or is_terminating(one.body)])
    draft.edit("Pod", "web", {"spec": {"nodeName": None}, "status": {"nominatedNodeName": "worker-1"}})
    assert ("did not go" in draft.says()) == doubted
    assert draft.edit("Pod", "web", {"spec": {"priority": 5000}}).verdict("preemption") == "failed"


@pytest.mark.parametrize(("version", "verdict"), [("1.35", "failed"), ("1.36", "inconclusive")])
def test_a_resource_that_the_node_does_not_list_may_be_a_device_from_1_36(version, verdict):
    draft = on(version)
    requests = draft.first("Pod", "urgent").body["spec"]["containers"][0]["resources"]["requests"]
    assert (
        draft.resize("urgent", requests=requests | {"example.com/gpu": "1"}).verdict("preemption") == verdict
    )


def test_a_resource_that_the_node_lists_is_judged_on_1_36():
    draft = on("1.36")
    assert draft.drop(draft.of("PodDisruptionBudget")).verdict("preemption") == "failed"


@pytest.mark.parametrize("member", ["urgent", "web"])
def test_a_pod_group_is_not_judged_by_the_rules_for_single_pods(member):
    draft = on("1.37").edit("Pod", member, {"spec": {"schedulingGroup": {"podGroupName": "gang"}}})
    assert draft.drop(draft.of("PodDisruptionBudget")).verdict("preemption") == "inconclusive"
    assert "pod group" in draft.says("preemption")


def test_a_group_may_take_a_pod_of_its_own_priority():
    draft = on("1.37").edit("Pod", "urgent", {"spec": {"priority": 50}})
    for record in draft.drop(draft.of("Event")).of("Pod", "web"):
        for condition in record.body["status"].get("conditions", ()):
            condition["message"] = "default-scheduler: preempting to accommodate a higher priority podgroup"
    assert draft.verdict("preemption") == "inconclusive"


@pytest.mark.parametrize(("version", "verdict"), [("1.36", "failed"), ("1.37", "inconclusive")])
def test_a_deferred_resize_may_be_the_preemptor_from_1_37(version, verdict):
    draft = on(version)
    draft.drop([*draft.of("Pod", "urgent"), *draft.of("Event")])
    deferred = {"conditions": [{"type": "PodResizePending", "status": "True", "reason": "Deferred"}]}
    draft.edit("Pod", "guarded", {"spec": {"priority": 500}, "status": deferred})
    assert draft.verdict("preemption") == verdict


@pytest.mark.parametrize(("version", "told"), [("1.34", False), ("1.37", True), ("1.40", True)])
def test_a_history_of_an_untested_version_gets_a_notice(tmp_path, capsys, version, told):
    text = (HISTORIES / "preemption.jsonl").read_text()
    (tmp_path / "h.jsonl").write_text(text.replace('"kubernetes":"1.34"', f'"kubernetes":"{version}"'))
    assert main(["check", str(tmp_path / "h.jsonl")]) == 0
    assert (f"not been tested on Kubernetes {version}" in capsys.readouterr().out) == told
