"""The scheduler against pods that are resized in place. Sizes are eighths of a node's free memory."""

import pytest

from harness import HIGH, LOW, behaviour, needs, pod, scheduled, unschedulable, untouched
from suites.objects import unrequested_memory
from suites.resizing import DEFERRED, INFEASIBLE, SYNC_SECONDS, expect_no_resizing, granted, held_back, resize
from suites.rewriting import needs_exact_requests

pytestmark = [pytest.mark.conformance, needs("kubelet", "cluster-wide"), needs_exact_requests]

FULL = "Insufficient memory"


def node_in_eighths(cluster):
    node = cluster.node()
    return node, unrequested_memory(cluster, node) // 8


@behaviour("PRE-24")
def test_a_pod_that_grows_in_place_takes_room_and_one_that_shrinks_frees_it_from_1_33(
    cluster, namespace, expect
):
    if not cluster.follows("in-place-resize"):
        expect_no_resizing(namespace, expect)
        return
    node, eighth = node_in_eighths(cluster)
    web = namespace.start(pod("web", requests={"memory": 2 * eighth}, on=node))

    resize(namespace, web, memory=6 * eighth)

    late = namespace.create(pod("late", requests={"memory": 4 * eighth}, on=node))
    expect.eventually(unschedulable(late, FULL) & granted(web, memory=6 * eighth))
    resize(namespace, web, memory=2 * eighth)
    expect.eventually(scheduled(late, on=node) & granted(web, memory=2 * eighth))


@behaviour("PRE-25")
def test_a_resize_that_must_wait_preempts_nobody_and_has_its_room_kept_from_1_33(cluster, namespace, expect):
    if not cluster.follows("in-place-resize"):
        expect_no_resizing(namespace, expect)
        return
    node, eighth = node_in_eighths(cluster)
    batch, web = namespace.start_all(
        pod("batch", priority=LOW, requests={"memory": 4 * eighth}, on=node),
        pod("web", priority=HIGH, requests={"memory": 2 * eighth}, on=node),
    )

    resize(namespace, web, memory=6 * eighth)

    expect.eventually(held_back(web, DEFERRED))
    late = namespace.create(pod("late", priority=LOW, requests={"memory": eighth}, on=node))
    expect.eventually(unschedulable(late, FULL))
    expect.now(untouched(batch) & granted(web, memory=2 * eighth))
    namespace.delete(batch)
    expect.eventually(granted(web, memory=6 * eighth), within=SYNC_SECONDS)


@behaviour("PRE-26")
def test_a_resize_beyond_the_node_takes_no_room_and_is_refused_from_1_36(cluster, namespace, expect):
    if not cluster.follows("in-place-resize"):
        expect_no_resizing(namespace, expect)
        return
    node, eighth = node_in_eighths(cluster)
    web = namespace.start(pod("web", requests={"memory": 2 * eighth}, on=node))

    if cluster.follows("resize-checked-at-admission"):
        with expect.refused(403, "node didn't have enough allocatable resources: memory"):
            resize(namespace, web, memory="1Pi")
    else:
        resize(namespace, web, memory="1Pi")
        expect.eventually(held_back(web, INFEASIBLE))

    late = namespace.create(pod("late", requests={"memory": 4 * eighth}, on=node))
    expect.eventually(scheduled(late, on=node))
    expect.now(granted(web, memory=2 * eighth))
