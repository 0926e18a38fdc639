import pytest

from harness import budget, deployment, disrupted, faults, has, load, needs, running, serve_http

pytestmark = pytest.mark.chaos

# By default a pod waits five minutes for its node to come back.
IMPATIENT = [
    {
        "key": f"node.kubernetes.io/{state}",
        "operator": "Exists",
        "effect": "NoExecute",
        "tolerationSeconds": 1,
    }
    for state in ("unreachable", "not-ready")
]


@needs("node-control", "cluster-network")
def test_a_node_is_lost_and_the_budget_is_met_again(cluster, namespace, expect):
    doomed, spare = cluster.node(slots=2), cluster.node(slots=3)
    cluster.cordon(spare)
    web = namespace.start(
        deployment("web", replicas=2, slots=1, does=[serve_http()], spec={"tolerations": IMPATIENT})
    )
    quorum = namespace.start(budget(web, min_available=2))
    stranded = namespace.pods(web)
    cluster.uncordon(spare)

    with load.traffic(cluster, web, rate=10), faults.node_loss(cluster, doomed):
        for one in stranded:
            expect.eventually(disrupted(one, "DeletionByTaintManager"))
        expect.eventually(running(web) & has(quorum, status={"currentHealthy": 2}))

        with load.traffic(
            cluster, web, name="traffic after recovery", rate=10, timeout=5, max_failures=0
        ) as after:
            after.wait_for_more(20)
