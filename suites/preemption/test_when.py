"""When the scheduler preempts, and when it does not."""

import pytest

from harness import (
    HIGH,
    LOW,
    MEDIUM,
    behaviour,
    has,
    needs,
    pod,
    preempted,
    preempts,
    running,
    scheduled,
    unschedulable,
    untouched,
)

pytestmark = [pytest.mark.conformance, needs("cluster-wide")]


@behaviour("PRE-1")
def test_a_pod_that_fits_nowhere_preempts_a_lower_one_and_takes_its_place(cluster, namespace, expect):
    node = cluster.node(slots=2)
    batch, web = namespace.start_all(
        pod("batch", priority=LOW, slots=1, on=node), pod("web", priority=MEDIUM, slots=1, on=node)
    )

    urgent = namespace.create(pod("urgent", priority=HIGH, slots=1, on=node))

    expect.eventually(preempted(batch, by=urgent))
    expect.eventually(running(urgent) & scheduled(urgent, on=node))
    expect.now(untouched(web))


@behaviour("PRE-2")
def test_nothing_is_preempted_while_some_node_has_room(cluster, namespace, expect):
    full, roomy = cluster.node(slots=1), cluster.node(slots=2)
    # A pod on each node shows that the scheduler knows of the room on both.
    residents = namespace.start_all(
        pod("filler", priority=LOW, slots=1, on=full), pod("neighbour", priority=LOW, slots=1, on=roomy)
    )

    urgent = namespace.create(pod("urgent", priority=HIGH, slots=1, on=[full, roomy]))

    expect.eventually(scheduled(urgent, on=roomy))
    expect.now(untouched(*residents))


@behaviour("PRE-3")
def test_a_pod_of_equal_priority_is_never_a_victim(cluster, namespace, expect):
    node = cluster.node(slots=1)
    resident = namespace.start(pod("resident", priority=HIGH, slots=1, on=node))

    peer = namespace.create(pod("peer", priority=HIGH, slots=1, on=node))

    expect.eventually(unschedulable(peer, "No preemption victims found for incoming pod"))
    expect.now(untouched(resident))


@behaviour("PRE-4")
def test_a_pod_whose_policy_is_never_waits_and_removes_nobody(cluster, namespace, expect):
    node = cluster.node(slots=1)
    batch = namespace.start(pod("batch", priority=LOW, slots=1, on=node))
    polite = cluster.priority_class(HIGH, policy="Never")

    patient = namespace.create(pod("patient", priority=polite, slots=1, on=node))

    expect.eventually(unschedulable(patient, "not eligible due to preemptionPolicy=Never"))
    expect.now(untouched(batch) & has(patient, status={"nominatedNodeName": None}))


@behaviour("PRE-6")
def test_critical_pods_preempt_and_are_preempted_by_the_ordinary_rule(cluster, namespace, expect):
    namespace.allow_system_classes()
    node = cluster.node(slots=1)
    ordinary = namespace.start(pod("ordinary", priority=HIGH, slots=1, on=node))

    with expect.accepted():
        addon = namespace.create(pod("addon", priority="system-cluster-critical", slots=1, on=node))
    expect.eventually(preempts(addon, ordinary) & running(addon))

    agent = namespace.create(pod("agent", priority="system-node-critical", slots=1, on=node))
    expect.eventually(preempts(agent, addon))


@behaviour("PRE-11")
def test_nobody_is_removed_when_removing_every_lower_pod_would_not_make_room(cluster, namespace, expect):
    node = cluster.node(slots=2)
    residents = namespace.start_all(
        pod("batch", priority=LOW, slots=1, on=node), pod("web", priority=HIGH, slots=1, on=node)
    )

    large = namespace.create(pod("large", priority=MEDIUM, slots=2, on=node))

    expect.eventually(unschedulable(large, "preemption: 0/", "Insufficient"))
    expect.now(untouched(*residents))


@behaviour("PRE-11")
def test_nobody_is_removed_for_a_pod_that_is_larger_than_the_node(cluster, namespace, expect):
    node = cluster.node(slots=1)
    batch = namespace.start(pod("batch", priority=LOW, slots=1, on=node))

    giant = namespace.create(pod("giant", priority=HIGH, slots=2, on=node))

    expect.eventually(unschedulable(giant, "preemption: 0/"))
    expect.now(untouched(batch))
