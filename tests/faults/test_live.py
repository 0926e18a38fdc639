"""Each fault against a real cluster: it shows inside the block, and leaves nothing behind."""

import pytest

from harness import (
    LOW,
    budget,
    deployment,
    disrupted,
    faults,
    load,
    needs,
    one_of,
    pod,
    quota,
    ready_pods,
    running,
    serve_http,
    unschedulable,
)
from harness.kube import Unreachable
from harness.kube.objects import condition_of, name_of, uid_of

pytestmark = [pytest.mark.live, pytest.mark.slow]


@pytest.mark.parametrize(
    ("fault", "condition", "during"),
    [
        (faults.node_loss, "Ready", "Unknown"),
        (faults.partition, "Ready", "Unknown"),
        (faults.memory_pressure, "MemoryPressure", "True"),
        (faults.disk_pressure, "DiskPressure", "True"),
        (faults.pid_pressure, "PIDPressure", "True"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_node_s_condition_changes_and_comes_back(cluster, namespace, fault, condition, during):
    node = cluster.node()
    namespace.start(pod("resident", on=node))
    with fault(cluster, node):
        assert condition_of(cluster.api.refresh(node), condition)["status"] == during
    assert condition_of(cluster.api.refresh(node), condition)["status"] != during
    namespace.start(pod("after", on=node))


@pytest.mark.parametrize("fault", [faults.drain, faults.taint], ids=lambda fault: fault.__name__)
def test_a_node_is_emptied_and_takes_pods_again(cluster, namespace, expect, fault):
    node = cluster.node()
    web = namespace.start(deployment("web", on=node))
    with fault(cluster, node):
        expect.eventually(unschedulable(namespace.create(pod("late", on=node))))
    expect.eventually(running(web))


@pytest.mark.parametrize(
    "fault", [faults.kubelet_restart, faults.cpu_pressure], ids=lambda fault: fault.__name__
)
def test_a_pod_runs_on(cluster, namespace, expect, fault):
    node = cluster.node()
    bystander = namespace.start(pod("bystander", on=node))
    with fault(cluster, node):
        pass
    expect.eventually(running(bystander))
    assert [
        name_of(one) for one in cluster.api.list("Pod") if cluster.run in one["metadata"]["namespace"]
    ] == ["bystander"]


def test_a_killed_pod_is_replaced(cluster, namespace, expect):
    web = namespace.start(deployment("web"))
    (victim,) = namespace.pods(web)
    with faults.pod_kill(cluster, victim):
        expect.eventually(running(web))
    assert uid_of(victim) not in map(uid_of, namespace.pods(web))


def test_a_shrunk_quota_refuses_and_then_admits(cluster, namespace, expect):
    ceiling = namespace.start(quota("team", {"pods": 2}))
    namespace.create(pod("first", parked=True))
    with faults.shrinking_quota(cluster, ceiling, to={"pods": 1}), expect.refused(403, "exceeded quota"):
        namespace.create(pod("second", parked=True))
    namespace.create(pod("second", parked=True))


@pytest.mark.parametrize(
    "fault", [faults.scheduler_restart, faults.controller_manager_restart], ids=lambda fault: fault.__name__
)
def test_a_deployment_waits_for_the_component(cluster, namespace, expect, fault):
    with fault(cluster):
        web = namespace.create(deployment("web"))
        faults.hold(cluster, 1)
        assert not any(one["spec"].get("nodeName") for one in namespace.pods(web))
    expect.eventually(running(web))


@needs("component-control")
def test_across_an_api_server_restart_the_recorder_misses_nothing_or_records_a_gap(cluster, namespace):
    with load.churn(cluster, namespace, pod("job", priority=LOW, parked=True), rate=10, users=4) as churn:
        with faults.api_server_restart(cluster), pytest.raises(Unreachable):
            cluster.api.list("Pod")
        churn.wait_for_more(20)
        survivor = namespace.create(pod("survivor", parked=True))
    cluster.recorder.catch_up()

    pods = [record for record in cluster.recorder.history() if record.kind == "Pod"]
    gaps = [record.at for record in pods if record.type == "gap"]
    seen_born = {uid_of(record.body) for record in pods if record.type == "added"}
    found = [
        record
        for record in pods
        if record.type == "listed" and record.body["metadata"]["namespace"] == namespace.name
    ]
    assert all(record.at in gaps for record in found if uid_of(record.body) not in seen_born)
    assert [uid_of(one) for one in cluster.recorder.state().all("Pod", namespace.name)] == [uid_of(survivor)]
    assert churn.failures > 0


def test_evictions_under_load_keep_a_budget(cluster, namespace, expect):
    web = namespace.start(deployment("web", replicas=3))
    namespace.start(budget(web, min_available=2))
    with (
        expect.throughout(ready_pods(web, at_least=2)),
        load.evictions(cluster, web, rate=2, max_failures=0) as evictions,
    ):
        expect.eventually(disrupted(one_of(web), "EvictionByEvictionAPI"))
        evictions.wait_for_more(10)


@needs("cluster-network")
def test_a_locustfile_on_two_workers_sees_its_service_fail(cluster, namespace, tmp_path):
    path = tmp_path / "shoppers.py"
    path.write_text(
        "from locust import HttpUser, task\n"
        "class Shopper(HttpUser):\n"
        "    @task\n"
        "    def browse(self):\n"
        "        self.client.get('/', timeout=2)\n"
    )
    web = namespace.start(pod("web", does=[serve_http()]))
    with load.traffic(cluster, web, workers=2, timeout=5, max_failures=0) as sound:
        sound.wait_for_more(60)
    with load.locustfile(cluster, path, to=web, rate=10, workers=2) as broken:
        broken.wait_for_more(20)
        assert broken.failures == 0
        with faults.pod_kill(cluster, web):
            broken.wait_for_more(20)
    assert broken.failures >= 15
