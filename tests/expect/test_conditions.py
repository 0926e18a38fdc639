import pytest

from harness import has, nominated, preempts, ready_pods, running, scheduled, unschedulable
from tests.expect.test_expectations import PREEMPTED, READY, REFUSED

NODE = {"kind": "Node", "metadata": {"name": "worker-1"}}


def workload(script, kind="Deployment", generation=1, status=None, **spec):
    metadata = {"name": "web", "namespace": "shop", "uid": "uid-web", "generation": generation}
    spec = {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}} | spec
    return script.change({"kind": kind, "metadata": metadata, "spec": spec, "status": status or {}}, "added")


def holds(script, condition):
    return condition.observe(script.recorder.state()).holds


def test_preempts_counts_victims_from_the_pods_creation_whichever_copy_it_is_given(script):
    script.change(script.pod("earlier", **PREEMPTED), "deleted")
    batch, urgent = script.pod("batch", **READY), script.pod("urgent")
    script.change(batch, "deleted", **PREEMPTED)
    started = script.change(urgent, **READY)

    assert holds(script, preempts(started, batch))
    assert not holds(script, preempts(started))


def test_an_earlier_preemptors_victim_is_not_counted_for_leaving_late(script):
    earlier, batch = script.pod("earlier", **PREEMPTED), script.pod("batch", **READY)
    urgent = script.pod("urgent")
    script.change(earlier, "deleted")
    script.change(batch, "deleted", **PREEMPTED)
    script.change(urgent, **READY)

    assert holds(script, preempts(urgent, batch))
    assert not holds(script, preempts(urgent, batch, earlier))


def counts(total, updated, ready, observed=2):
    return {
        "observedGeneration": observed,
        "replicas": total,
        "updatedReplicas": updated,
        "readyReplicas": ready,
    }


def daemons(updated):
    ready = {"observedGeneration": 2, "desiredNumberScheduled": 2, "numberReady": 2}
    return ready | {"updatedNumberScheduled": updated}


@pytest.mark.parametrize(
    ("kind", "spec", "status", "done"),
    [
        ("Deployment", {}, counts(2, 2, 2), True),
        ("Deployment", {}, counts(2, 2, 2, observed=1), False),
        ("Deployment", {}, counts(2, 0, 2), False),
        ("Deployment", {}, counts(4, 2, 2), False),
        ("Deployment", {}, counts(2, 2, 1), False),
        ("Deployment", {"paused": True}, counts(2, 0, 2), True),
        ("StatefulSet", {}, counts(2, 1, 2), False),
        ("StatefulSet", {"updateStrategy": {"rollingUpdate": {"partition": 1}}}, counts(2, 1, 2), True),
        ("StatefulSet", {"updateStrategy": {"type": "OnDelete"}}, counts(2, 0, 2), True),
        ("DaemonSet", {}, daemons(1), False),
        ("DaemonSet", {}, daemons(2), True),
        ("ReplicaSet", {}, counts(2, 0, 2), True),
    ],
)
def test_a_changed_workload_is_running_only_once_its_rollout_is_done(script, kind, spec, status, done):
    web = workload(script, kind, 2, status, **spec)
    script.pod("web-1", **READY)
    script.pod("web-2", **READY)

    assert holds(script, ready_pods(web))
    assert holds(script, running(web)) == done


def test_a_workload_is_not_scheduled_while_it_lacks_a_pod(script):
    web = workload(script)
    first = script.pod("web-1", **READY)
    assert not holds(script, scheduled(web))

    script.pod("web-2", **READY)
    assert holds(script, scheduled(web))

    script.change(first, status={"phase": "Failed"})
    assert not holds(script, scheduled(web))

    script.change(first, "deleted")
    assert not holds(script, scheduled(web))


def test_old_pods_do_not_make_a_changed_workload_scheduled(script):
    web = workload(script, generation=2, status=counts(2, 0, 2))
    script.pod("web-1", **READY)
    script.pod("web-2", **READY)
    assert not holds(script, scheduled(web))

    script.change(web, status=counts(2, 2, 0))
    assert holds(script, scheduled(web))


@pytest.mark.parametrize(
    ("fields", "condition"),
    [
        (READY, lambda web: has(web, status={"phase": "Running"})),
        (READY, lambda web: scheduled(web) & scheduled(web)),
        (REFUSED, unschedulable),
        (
            {"status": REFUSED["status"] | {"nominatedNodeName": "worker-1"}},
            lambda web: nominated(web, to=NODE),
        ),
    ],
)
def test_a_deleted_object_keeps_its_last_state_but_breaks_throughout(script, expect, fields, condition):
    web = script.pod("web", **fields)

    with pytest.raises(AssertionError, match="deleted"), expect.throughout(condition(web)):
        script.change(web, "deleted")

    expect.now(condition(web))
