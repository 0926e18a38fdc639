import pytest

from harness import (
    HIGH,
    LOW,
    MEDIUM,
    deployment,
    faults,
    load,
    needs,
    preempted,
    ready_pods,
    running,
    serve_http,
    untouched,
)

pytestmark = [pytest.mark.chaos, needs("cluster-network", "cluster-wide")]

CRITICAL = 1_000_000


def test_under_a_new_default_class_one_new_pod_displaces_every_old_one(cluster, namespace, expect):
    nodes = [cluster.node(slots=2), cluster.node(slots=2)]
    store = namespace.start(deployment("store", replicas=4, slots=1, on=nodes, does=[serve_http()]))
    originals = namespace.pods(store)

    with load.traffic(cluster, store, linger=0.5) as traffic:
        default = cluster.priority_class(MEDIUM, default=True)
        traffic.wait_for_more(20)
        newcomer = namespace.create(deployment("newcomer", priority=default, slots=1, on=nodes))

        # Each replacement takes the default too, and so outranks the pods that it was meant to join.
        for original in originals:
            expect.eventually(preempted(original))
        expect.eventually(running(newcomer) & ready_pods(store, at_least=3))
        traffic.wait_for_more(40)


def test_a_critical_service_survives_a_flood_of_high_priority_pods(cluster, namespace, expect):
    nodes = [cluster.node(slots=2), cluster.node(slots=2)]
    payments, batch = namespace.start_all(
        deployment("payments", replicas=2, priority=CRITICAL, slots=1, on=nodes, does=[serve_http()]),
        deployment("batch", replicas=2, priority=LOW, slots=1, on=nodes),
    )
    batch_pods = namespace.pods(batch)

    with load.traffic(cluster, payments, timeout=5, max_failures=0), expect.throughout(untouched(payments)):
        with faults.priority_flood(cluster, pods=12, priority=HIGH, slots=1):
            for victim in batch_pods:
                expect.eventually(preempted(victim))
        expect.eventually(running(batch))
