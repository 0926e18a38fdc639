"""Which pod the kubelet evicts first when memory runs short. Each layout sets one key against the others."""

import pytest

from harness import HIGH, LOW, MEDIUM, behaviour, needs, running
from suites.objects import unrequested_memory
from suites.resizing import DEFERRED, expect_no_resizing, granted, held_back, resize

from .pressure import CRITICAL
from .static_pods import mirror_name, static_pod

pytestmark = [pytest.mark.conformance, needs("kubelet", "memory-pressure")]


@behaviour("EVI-4")
def test_a_pod_over_its_request_is_evicted_before_a_lower_one_within_its_request(node_pressure, expect):
    node = node_pressure("memory")
    greedy, modest = node.start(
        node.hog("greedy", priority=HIGH, requests={"memory": "60Mi"}, uses="120Mi"),
        node.hog("modest", priority=LOW, requests={"memory": "200Mi"}, uses="160Mi"),
    )

    node.run_short(until_gone=[greedy])

    node.expect_evictions(greedy)
    expect.now(running(modest))


@behaviour("EVI-5")
def test_of_two_pods_over_their_request_the_lower_priority_is_evicted_first(node_pressure):
    node = node_pressure("memory")
    batch, web = node.start(
        node.hog("batch", priority=LOW, requests={"memory": "20Mi"}, uses="60Mi"),
        node.hog("web", priority=HIGH, requests={"memory": "20Mi"}, uses="150Mi"),
    )

    node.run_short(until_gone=[batch, web])

    node.expect_evictions(batch, web)


@behaviour("EVI-6")
def test_at_equal_priority_the_pod_most_bytes_over_its_request_is_evicted_first(node_pressure):
    node = node_pressure("memory")
    most_bytes_over, _, _ = node.start(
        node.hog("most-bytes-over", priority=MEDIUM, requests={"memory": "40Mi"}, uses="130Mi"),
        node.hog("most-times-over", priority=MEDIUM, requests={"memory": "5Mi"}, uses="50Mi"),
        node.hog("most-used", priority=MEDIUM, requests={"memory": "150Mi"}, uses="180Mi"),
    )

    node.run_short(until_gone=[most_bytes_over])

    node.expect_evictions(most_bytes_over)


@behaviour("EVI-7")
def test_a_low_burstable_pod_is_evicted_before_a_high_best_effort_one(node_pressure, expect):
    node = node_pressure("memory")
    burstable, best_effort = node.start(
        node.hog("burstable", priority=LOW, requests={"memory": "60Mi"}, uses="120Mi"),
        node.hog("best-effort", priority=HIGH, uses="160Mi"),
    )
    classes = [one["status"]["qosClass"] for one in (burstable, best_effort)]
    expect.equal("the pods' QoS", classes, ["Burstable", "BestEffort"])

    node.run_short(until_gone=[burstable])

    node.expect_evictions(burstable)


@behaviour("EVI-8")
def test_critical_and_static_pods_are_passed_over_though_they_rank_first(node_pressure, namespace, expect):
    node = node_pressure("memory")
    critical, innocent = node.start(
        node.hog("critical", priority=CRITICAL, uses="100Mi"),
        node.hog("innocent", priority=HIGH, requests={"memory": "200Mi"}, uses="140Mi"),
    )
    manifest = node.hog(mirror_name("static", node.node), uses="100Mi")

    with static_pod(namespace, expect, node, "static", manifest) as static:
        node.measure(static)
        node.run_short(until_gone=[innocent])

        node.expect_evictions(innocent)
        expect.now(running(critical) & running(static))


@behaviour("EVI-31")
def test_a_resized_pod_is_ranked_by_the_request_that_it_was_granted_from_1_33(
    cluster, node_pressure, namespace, expect
):
    if not cluster.follows("in-place-resize"):
        expect_no_resizing(namespace, expect)
        return
    node = node_pressure("memory")
    whole_node = unrequested_memory(cluster, node.node)
    grown, waiting = node.start(
        node.hog("grown", priority=LOW, requests={"memory": "20Mi"}, uses="120Mi"),
        node.hog("waiting", priority=HIGH, requests={"memory": "20Mi"}, uses="120Mi"),
    )
    resize(namespace, grown, memory="200Mi")
    expect.eventually(granted(grown, memory="200Mi"))
    resize(namespace, waiting, memory=whole_node)
    expect.eventually(held_back(waiting, DEFERRED))

    node.run_short(until_gone=[waiting])

    node.expect_evictions(waiting)
    expect.now(running(grown))
