"""What a pod holds while it is being resized in place."""

import json

import pytest

from harness import manifest, predict_preemption
from harness.documents import parse_documents
from harness.model.placement import Pod
from harness.model.quota import charge
from harness.rehearse.findings import Report
from harness.rehearse.inputs.adaptation import adapt
from harness.rehearse.inputs.intake import bundle_of
from harness.rehearse.snapshot import outline
from tests.checkers.altering import Draft

INFEASIBLE = {"type": "PodResizePending", "status": "True", "reason": "Infeasible"}


@pytest.mark.parametrize(
    ("wanted", "status", "conditions", "held"),
    [
        ("1", {}, [], 1),
        ("1", {"resources": {"requests": {"cpu": "2"}}}, [], 2),
        ("3", {"resources": {"requests": {"cpu": "2"}}}, [], 3),
        ("1", {"resources": {"requests": {"cpu": "900m"}}, "allocatedResources": {"cpu": "4"}}, [], 4),
        ("64", {"resources": {"requests": {"cpu": "2"}}}, [INFEASIBLE], 2),
    ],
)
def test_the_scheduler_and_quotas_take_the_greater_of_spec_and_status(wanted, status, conditions, held):
    pod = {
        "metadata": {"uid": "1"},
        "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": wanted}}}]},
        "status": {"containerStatuses": [{"name": "main"} | status], "conditions": conditions},
    }
    assert charge(pod)["requests.cpu"] == held
    assert Pod(pod).requests["cpu"] == 1000 * held


def test_a_pod_s_own_resources_count_the_same_way():
    pod = {
        "metadata": {"uid": "1"},
        "spec": {
            "resources": {"requests": {"cpu": "1"}},
            "containers": [{"name": "main", "resources": {"requests": {"memory": "5"}}}],
        },
        "status": {"resources": {"requests": {"cpu": "2", "memory": "9"}}},
    }
    assert (charge(pod)["requests.cpu"], charge(pod)["requests.memory"]) == (2, 5)


@pytest.mark.parametrize(("policy", "held"), [("Always", 2), (None, 1)])
def test_of_the_init_containers_only_a_sidecar_s_status_counts(policy, held):
    init = {"name": "init", "restartPolicy": policy, "resources": {"requests": {"cpu": "1"}}}
    pod = {
        "spec": {"initContainers": [init], "containers": [{"name": "main"}]},
        "status": {"initContainerStatuses": [{"name": "init", "resources": {"requests": {"cpu": "2"}}}]},
    }
    assert charge(pod)["requests.cpu"] == held


def test_a_snapshot_a_dump_and_a_prediction_leave_an_infeasible_resize_out():
    def sized(name, cpu, **spec):
        container = {"name": "main", "resources": {"requests": {"cpu": cpu}}}
        return manifest("v1", "Pod", name, spec={"containers": [container], **spec})

    running = {"name": "main", "resources": {"requests": {"cpu": "2"}}}
    web = sized("web", "64", nodeName="a") | {
        "status": {"containerStatuses": [running], "conditions": [INFEASIBLE]}
    }
    node = manifest("v1", "Node", "a", status={"allocatable": {"cpu": "4"}})

    assert predict_preemption(sized("new", "2"), [node, web]) == [("a", frozenset())]
    adapt(dump := bundle_of(parse_documents(json.dumps(web), "dump"), "default", Report()), Report())
    for kept in (outline(web), dump.built_in[0].body):
        assert kept["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "2"}


def granting(memory):
    status = {"name": "main", "allocatedResources": {"memory": memory}, "resources": {"requests": {}}}
    return {"status": {"containerStatuses": [status]}}


@pytest.mark.parametrize(
    ("wanted", "granted", "verdict"), [("300Mi", "20Mi", "passed"), ("20Mi", "300Mi", "failed")]
)
def test_the_kubelet_ranks_by_the_request_that_it_has_granted(wanted, granted, verdict):
    draft = Draft("eviction").resize("batch", requests={"memory": wanted})
    assert draft.edit("Pod", "batch", granting(granted)).verdict("eviction") == verdict


def test_a_grant_that_shows_only_after_the_eviction_leaves_it_open():
    draft = (
        Draft("eviction").resize("batch", requests={"memory": "20Mi"}).edit("Pod", "batch", granting("300Mi"))
    )
    decided = draft.first("Event", "batch", where=lambda event: event["reason"] == "Evicted")
    running = [one for one in draft.of("Pod", "batch") if one.at < decided.at][-1]
    after = next(one for one in draft.of("Pod", "batch") if one.at > decided.at)
    assert draft.insert(running, granting("20Mi"), before=after).verdict("eviction") == "inconclusive"
