import pytest

from harness import budget, deployment, faults, load, needs, ready_pods, serve_http

pytestmark = [pytest.mark.chaos, needs("cluster-network", "cluster-wide")]


def rolling_drain(cluster, namespace, expect, *, shutdown_delay, max_failures):
    nodes = [cluster.node(), cluster.node()]
    web = namespace.start(
        deployment("web", replicas=3, on=nodes, does=[serve_http(shutdown_delay=shutdown_delay)])
    )
    namespace.start(budget(web, min_available=2))

    # Each request stays open for a second, so that some are under way whenever a pod stops.
    with (
        load.traffic(cluster, web, rate=15, linger=1, max_failures=max_failures) as traffic,
        expect.throughout(ready_pods(web, at_least=2)),
    ):
        for node in nodes:
            with faults.drain(cluster, node):
                expect.eventually(ready_pods(web))
    return traffic


def test_a_rolling_drain_keeps_the_budget_and_loses_no_request(cluster, namespace, expect):
    traffic = rolling_drain(cluster, namespace, expect, shutdown_delay=5, max_failures=0)

    expect.equal("the number of failed requests", traffic.failures, 0)


def test_without_a_shutdown_delay_a_drain_keeps_the_budget_and_still_loses_requests(
    cluster, namespace, expect
):
    traffic = rolling_drain(cluster, namespace, expect, shutdown_delay=0, max_failures=None)

    assert traffic.failures > 0, f"all {traffic.requests} requests were answered"
