import pytest

from harness import HIGH, LOW, MEDIUM, disrupted, faults, hold_memory, load, needs, pod, serve_http, untouched

pytestmark = pytest.mark.chaos


@needs("memory-pressure", "cluster-network")
def test_eviction_order_holds_under_traffic(cluster, namespace, expect):
    node = cluster.node()
    web, batch, cache, _spare = namespace.start_all(
        pod("web", priority=LOW, on=node, requests={"memory": "100Mi"}, does=[serve_http()]),
        pod("batch", priority=LOW, on=node, does=[hold_memory("40Mi")]),
        pod("cache", priority=MEDIUM, on=node, does=[hold_memory("200Mi")]),
        pod("spare", priority=HIGH, on=node, does=[hold_memory("40Mi")]),  # goes if the kubelet overshoots
    )

    # Batch alone does not free enough. Web has the lowest priority, but is within its request.
    with (
        load.traffic(cluster, web, timeout=5, max_failures=0),
        expect.throughout(untouched(web)),
        faults.memory_pressure(cluster, node, by="100Mi"),
    ):
        expect.in_order(disrupted(batch, "TerminationByKubelet"), disrupted(cache, "TerminationByKubelet"))
