"""Our side of the `scenario` row. peers/kubectl_scenarios.py has the same tests."""

from harness import (
    HIGH,
    LOW,
    MEDIUM,
    budget,
    deployment,
    has,
    one_of,
    pod,
    preempted,
    quota,
    running,
    untouched,
)


def test_the_lowest_priority_is_preempted(cluster, namespace, expect):
    node = cluster.node(slots=2)
    low, medium = namespace.start_all(
        pod("low", priority=LOW, slots=1, on=node), pod("medium", priority=MEDIUM, slots=1, on=node)
    )

    urgent = namespace.create(pod("urgent", priority=HIGH, slots=1, on=node))

    expect.eventually(running(urgent) & preempted(low, by=urgent))
    expect.now(untouched(medium))


def test_preemption_breaks_a_budget(cluster, namespace, expect):
    node = cluster.node(slots=2)
    quorum = namespace.start(deployment("quorum", replicas=2, priority=LOW, slots=1, on=node))
    namespace.start(budget(quorum, min_available=2))

    urgent = namespace.create(pod("urgent", priority=HIGH, slots=1, on=node))

    expect.eventually(running(urgent) & preempted(one_of(quorum), by=urgent))


def test_a_quota_refuses_a_pod(namespace, expect):
    namespace.start(quota("pods", {"pods": 1}))
    namespace.start(pod("first"))

    with expect.refused(403, "exceeded quota"):
        namespace.create(pod("second"))


def test_a_quota_stops_a_deployment(namespace, expect):
    namespace.start(quota("pods", {"pods": 2}))

    web = namespace.create(deployment("web", replicas=3))

    failure = {"type": "ReplicaFailure", "status": "True"}
    expect.eventually(has(web, status={"readyReplicas": 2, "conditions": [failure]}))
