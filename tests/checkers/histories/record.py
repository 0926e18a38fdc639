"""Record the histories in this folder again:

pytest tests/checkers/histories/record.py --cluster-provider native
"""

import time
from pathlib import Path

import pytest

from harness import (
    HIGH,
    LOW,
    MEDIUM,
    budget,
    deployment,
    event,
    gone,
    hold_memory,
    limit_range,
    pod,
    preempts,
    quota,
    ready_pods,
)
from harness.cluster.kubelet import Kubelet, sampling
from harness.cluster.pressure import action_to_cross
from harness.kube.objects import name_of
from tests.mutation.keep import keep


def outlast_caches():
    """What came before is then certain, so that altering what follows makes the history a bad one."""
    time.sleep(5)


@pytest.fixture(autouse=True)
def kept(request, cluster):
    yield
    cluster.recorder.catch_up()
    name = request.node.name.removeprefix("test_")
    keep(cluster.recorder.history(), Path(__file__).with_name(f"{name}.jsonl"))


def test_preemption(cluster, namespace, expect):
    first, second = cluster.node(slots=2), cluster.node(slots=1)
    guarded, web, _ = namespace.start_all(
        pod("guarded", priority=LOW, slots=1, on=first),
        pod("web", priority=50, slots=1, on=first),
        pod("api", priority=MEDIUM, slots=1, on=second),
    )
    namespace.start(budget(guarded, min_available=1))
    outlast_caches()
    expect.eventually(preempts(namespace.create(pod("urgent", priority=HIGH, slots=1)), web))
    outlast_caches()
    expect.eventually(preempts(namespace.create(pod("pinned", priority=HIGH, slots=1, on=first)), guarded))


def test_topology(cluster, namespace, expect):
    first, second = cluster.node(slots=3), cluster.node(slots=1)
    member = {"labels": {"team": "blue"}, "slots": 1}
    _, middle, lowest, _ = namespace.start_all(
        pod("highest", priority=30, on=first, **member),
        pod("middle", priority=20, on=first, **member),
        pod("lowest", priority=10, on=first, **member),
        pod("peer", priority=HIGH, on=second, **member),
    )
    outlast_caches()
    rule = {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"team": "blue"}},
    }
    spread = {"topologySpreadConstraints": [rule]}
    urgent = namespace.create(pod("urgent", priority=HIGH, on=[first, second], spec=spread, **member))
    expect.eventually(preempts(urgent, middle, lowest))


def test_budget(namespace, expect):
    web = namespace.start(deployment("web", replicas=3))
    namespace.start(budget(web, max_unavailable="30%"))
    outlast_caches()
    victim = namespace.pods(web)[0]
    namespace.evict(victim)
    expect.eventually(gone(victim))
    expect.eventually(ready_pods(web))


def test_admission(cluster, namespace, expect):
    cluster.priority_class(LOW, default=True)
    high = cluster.priority_class(HIGH)
    namespace.start_all(
        limit_range("sizes", default_request={"cpu": "250m"}, minimum={"cpu": "100m"}, maximum={"cpu": 1}),
        quota("team", {"requests.cpu": 1}),
    )
    outlast_caches()
    plain = namespace.create(pod("plain", parked=True))
    namespace.create(pod("sized", priority=high, requests={"cpu": "750m"}, parked=True))
    namespace.delete(plain)
    expect.eventually(gone(plain))
    outlast_caches()
    namespace.create(pod("late", parked=True))


def test_eviction(cluster, namespace, expect):
    node = cluster.node()
    kubelet = Kubelet(cluster.api, name_of(node))
    batch, *_ = namespace.start_all(
        pod("batch", priority=LOW, requests={"memory": "20Mi"}, does=[hold_memory("150Mi")], on=node),
        pod("web", priority=HIGH, requests={"memory": "20Mi"}, does=[hold_memory("200Mi")], on=node),
        pod("thrifty", priority=1, requests={"memory": "50Mi"}, does=[hold_memory("10Mi")], on=node),
    )
    outlast_caches()
    with sampling(kubelet, cluster.recorder):
        outlast_caches()
        crossing = action_to_cross(kubelet, "memory")
        namespace.create(
            pod("trigger", priority=10_000, requests={"memory": "600Mi"}, does=[crossing], on=node)
        )
        expect.eventually(event(batch, "Evicted"))
        time.sleep(2)  # for a sample or two more
