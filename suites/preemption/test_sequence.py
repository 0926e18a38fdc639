"""What happens between the decision to preempt and the binding."""

import pytest

from harness import (
    HIGH,
    LOW,
    MEDIUM,
    behaviour,
    containing,
    event,
    has,
    ignore_sigterm,
    needs,
    nominated,
    one_of,
    pod,
    preempted,
    preempts,
    replica_set,
    running,
    scheduled,
    that,
    unschedulable,
    untouched,
)
from suites.termination import slow_to_terminate

pytestmark = [pytest.mark.conformance, needs("cluster-wide")]


def slow_to_leave(name, node):
    return pod(name, priority=LOW, slots=1, on=node, **slow_to_terminate())


@behaviour("PRE-5")
def test_of_several_waiting_pods_the_highest_is_tried_first(cluster, namespace, expect):
    node = cluster.node(slots=1)
    blocker = namespace.start(pod("blocker", priority=10 * HIGH, slots=1, on=node, does=[ignore_sigterm()]))
    # Neither the first nor the last to arrive is the highest.
    queue = {"low": LOW, "high": HIGH, "medium": MEDIUM}
    low, high, medium = (
        namespace.create(pod(name, priority=queue[name], slots=1, on=node)) for name in queue
    )
    expect.eventually(unschedulable(low) & unschedulable(high) & unschedulable(medium))

    namespace.delete(blocker, grace=5)  # outlasts their back-off, so that all three are tried together

    expect.eventually(preempts(high))
    expect.now(unschedulable(low) & unschedulable(medium))


@behaviour("PRE-7")
def test_a_victim_is_told_why_by_a_condition_and_an_event(cluster, namespace, expect):
    node = cluster.node(slots=1)
    batch = namespace.start(pod("batch", priority=LOW, slots=1, on=node))

    urgent = namespace.create(pod("urgent", priority=HIGH, slots=1, on=node))

    expect.eventually(preempts(urgent, batch))
    why = containing("preempting to accommodate a higher priority pod")
    condition = {
        "type": "DisruptionTarget",
        "status": "True",
        "reason": "PreemptionByScheduler",
        "message": why,
    }
    expect.now(has(batch, status={"conditions": [condition]}))
    words = f"Preempted by pod {urgent['metadata']['uid']} on node {node['metadata']['name']}"
    expect.eventually(event(batch, "Preempted", words, type="Normal"))


@behaviour("PRE-8")
def test_the_preemptor_is_nominated_to_the_node_while_its_victim_leaves(cluster, namespace, expect):
    node = cluster.node(slots=1)
    batch = namespace.start(slow_to_leave("batch", node))

    urgent = namespace.create(pod("urgent", priority=HIGH, slots=1, on=node))

    expect.eventually(nominated(urgent, to=node) & preempted(batch))
    expect.now(has(urgent, status={"conditions": [{"type": "PodScheduled", "status": "False"}]}))


@behaviour("PRE-9")
def test_a_victim_gets_its_own_grace_period_and_keeps_its_room_until_it_stops(cluster, namespace, expect):
    node = cluster.node(slots=1)
    batch = namespace.start(pod("batch", priority=LOW, slots=1, on=node, does=[ignore_sigterm()], grace=4))

    urgent = namespace.create(pod("urgent", priority=HIGH, slots=1, on=node))

    expect.eventually(preempts(urgent, batch))
    in_grace = has(batch, metadata={"deletionGracePeriodSeconds": 4}, status={"phase": "Running"})
    stopped = that("batch has stopped", lambda state: _has_stopped(state, batch), batch)
    expect.in_order(in_grace, stopped, scheduled(urgent, on=node))


@behaviour("PRE-10")
def test_a_later_higher_pod_takes_the_room_that_was_freed_for_another(cluster, namespace, expect):
    node = cluster.node(slots=1)
    batch = namespace.start(slow_to_leave("batch", node))
    first = namespace.create(pod("first", priority=MEDIUM, slots=1, on=node))
    expect.eventually(nominated(first, to=node) & preempted(batch))

    later = namespace.create(pod("later", priority=HIGH, slots=1, on=node))

    displaced = has(first, status={"nominatedNodeName": None})
    expect.eventually(nominated(later, to=node))
    # From 1.35 a preemption with nobody left to delete clears no nomination. The next attempt does.
    if not cluster.follows("leaving-victims-skipped"):
        expect.eventually(displaced)
    namespace.delete(batch, grace=0)
    expect.eventually(scheduled(later, on=node) & displaced)
    expect.now(untouched(first) & has(first, spec={"nodeName": None}))


@behaviour("PRE-23")
def test_a_replacement_preempts_in_turn_until_nothing_lower_is_left(cluster, namespace, expect):
    left, right = cluster.node(slots=1), cluster.node(slots=1)
    batch = namespace.start(replica_set("batch", priority=LOW, slots=1, on=right))
    web = namespace.start(replica_set("web", priority=MEDIUM, slots=1, on=[left, right]))

    urgent = namespace.create(pod("urgent", priority=HIGH, slots=1, on=left))

    expect.eventually(preempted(one_of(web), by=urgent))
    expect.eventually(preempted(one_of(batch), by=web))
    expect.eventually(running(urgent) & running(web))
    state = expect.eventually(unschedulable(one_of(batch)))
    ever = sorted(
        one["metadata"]["labels"]["app"] for one in state.all("Pod", namespace.name, deleted_too=True)
    )
    expect.equal("the pods there have ever been", ever, ["batch", "batch", "urgent", "web", "web"])


def _has_stopped(state, victim):
    seen = state.last_seen(victim)
    return bool(seen) and (
        state.current(victim) is None or seen["status"]["phase"] in ("Failed", "Succeeded")
    )
