import pytest

from harness import LOW, MEDIUM, budget, deployment, has, load, needs, pod, quota, serve_http

pytestmark = pytest.mark.chaos

CRITICAL = 1_000_000


@needs("cluster-network", "cluster-wide")
def test_every_promise_holds_through_a_random_mix_of_faults(cluster, namespace, expect, fault_mix):
    nodes = [cluster.node(slots=4), cluster.node(slots=4)]
    serving = {"slots": 1, "requests": {"memory": "32Mi"}, "does": [serve_http(shutdown_delay=2)]}
    web = namespace.start(deployment("web", replicas=3, priority=CRITICAL, **serving))
    guard = namespace.start(budget(web, max_unavailable=1))
    jobs = cluster.namespace("jobs")
    ceiling = jobs.start(quota("jobs", {"pods": 4}))
    kinds = [pod("low", priority=LOW, slots=1, grace=1), pod("medium", priority=MEDIUM, slots=1, grace=1)]
    limit = fault_mix.limit

    with (
        load.traffic(cluster, web, rate=10, limit=limit),
        load.churn(cluster, jobs, *kinds, rate=0.5, users=8, limit=limit, patience=120),
    ):
        fault_mix.play(cluster, nodes=nodes, workload=web, quota=ceiling)

    expect.eventually(has(guard, status={"currentHealthy": 3}))
    with load.traffic(cluster, web, name="traffic after healing", timeout=5, max_failures=0) as after:
        after.wait_for_more(40)
