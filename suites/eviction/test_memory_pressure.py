"""What a shortage of memory does to a node and to the pod that is evicted."""

import pytest

from harness import (
    HIGH,
    LOW,
    MEDIUM,
    Inconclusive,
    behaviour,
    budget,
    disrupted,
    event,
    has,
    ignore_sigterm,
    needs,
    parse_quantity,
    pod,
    running,
    scheduled,
    unschedulable,
)

from .observations import (
    evicted,
    relieved,
    tainted,
    time_of_death,
    time_of_eviction,
    time_to_die,
    under_pressure,
)
from .pressure import CRITICAL
from .settings import as_quantity, expected_threshold, reserved_memory, seconds_between

pytestmark = [pytest.mark.conformance, needs("kubelet", "memory-pressure")]


@behaviour("EVI-2")
def test_memory_pressure_taints_the_node_against_all_but_pods_that_tolerate_it(
    node_pressure, namespace, expect
):
    node = node_pressure("memory")

    node.run_short()

    node.expect(under_pressure(node.node, "memory", reason="KubeletHasInsufficientMemory"))
    expect.eventually(tainted(node.node, "memory"))
    burstable = {"requests": {"memory": "10Mi"}, "on": node.node}
    toleration = {"key": "node.kubernetes.io/memory-pressure", "operator": "Exists"}
    tolerant = namespace.create(pod("tolerant", spec={"tolerations": [toleration]}, **burstable))
    expect.eventually(scheduled(tolerant, on=node.node))
    expect.eventually(unschedulable(namespace.create(pod("newcomer", **burstable)), "untolerated taint"))


@behaviour("EVI-3")
def test_pods_that_outgrow_allocatable_memory_are_evicted_though_the_machine_has_more(node_pressure):
    node = node_pressure(
        "memory", best=reserved_memory, lacking="worker that reserves memory for its daemons"
    )
    [hog] = node.start(node.hog("hog", uses="120Mi"))
    usage = node.kubelet.usage(fresh=True)
    machine, pods = usage.levels["memory"], usage.levels["allocatableMemory"]
    if machine.available - pods.available < 120 << 20:
        raise Inconclusive("the daemons use nearly all that is reserved, so the machine would run short too")

    node.run_short(until_gone=[hog])

    hard = as_quantity(expected_threshold("allocatableMemory", pods))
    node.expect(evicted(hog, "low on resource: memory", f"Threshold quantity: {hard},"))


@behaviour("EVI-9")
def test_pods_are_evicted_one_at_a_time_until_the_node_has_enough(node_pressure, expect):
    node = node_pressure("memory")
    first, second, bystander = node.start(
        node.hog("first", priority=LOW, uses="60Mi"),
        node.hog("second", priority=MEDIUM, uses="160Mi"),
        node.hog("bystander", priority=HIGH, uses="60Mi"),
    )

    node.run_short(until_gone=[first, second])

    state = node.expect_evictions(first, second)
    pause = seconds_between(time_of_death(state, first), time_of_eviction(state, second))
    assert pause >= 0, f"second was chosen {-pause:g}s before first had ended"
    node.expect_pressure_was_reported()
    expect.eventually(relieved(node.node, "memory"))
    expect.now(running(bystander))


@behaviour("EVI-10")
def test_an_evicted_pod_stays_in_the_api_as_failed_and_is_not_restarted(node_pressure, expect):
    node = node_pressure("memory")
    [hog] = node.start(node.hog("hog", uses="120Mi", spec={"restartPolicy": "Always"}))

    node.run_short(until_gone=[hog])

    node.expect(evicted(hog, "The node was low on resource: memory."))
    expect.eventually(disrupted(hog, "TerminationByKubelet"))
    node.start(pod("successor", priority=CRITICAL))  # the kubelet is starting containers again
    ended = {"containerStatuses": [{"state": {"running": None}}]}
    state = expect.now(evicted(hog) & has(hog, metadata={"deletionTimestamp": None}, status=ended))
    expect.equal("how often it was started", sum(one["count"] for one in state.events(hog, "Started")), 1)


@behaviour("EVI-11")
@needs("node-control")
def test_events_name_the_starved_resource_and_the_offender(cluster, node_pressure, expect):
    node, request = node_pressure("memory"), {"memory": "20Mi"}
    pod_level = {"resources": {"requests": request}} if cluster.follows("pod-level-resources") else {}
    [hog] = node.start(node.hog("hog", requests=request, uses="120Mi", spec=pod_level))
    node.restart_kubelet()  # a kubelet sends 25 events about its node, and then one each five minutes

    node.run_short(until_gone=[hog])

    [warning, *_] = node.expect(event(hog, "Evicted", type="Warning")).events(hog, "Evicted")
    node.expect_new_event("EvictionThresholdMet", "Attempting to reclaim memory")
    notes = warning["metadata"].get("annotations", {})
    named = [notes.get(key) for key in ("starved_resource", "offending_containers", "offending_pod")]
    expect.equal("the resource, container and pod", named, ["memory", "main", "hog" if pod_level else None])
    for key in ("offending_containers_usage", *(["offending_pod_usage"] if pod_level else [])):
        assert parse_quantity(notes.get(key, 0)) >= 120 << 20, f"{key} is {notes.get(key)}, not 120Mi or more"
    node.expect(evicted(hog))


@behaviour("EVI-12")
def test_a_hard_eviction_heeds_neither_a_budget_nor_the_grace_period(node_pressure, namespace, expect):
    node = node_pressure("memory")
    [stubborn] = node.start(node.hog("stubborn", uses="120Mi", grace=300, does=[ignore_sigterm()]))
    guard = namespace.start(budget(stubborn, min_available=1))
    expect.now(has(guard, status={"currentHealthy": 1, "disruptionsAllowed": 0}))

    node.run_short(until_gone=[stubborn])

    took = time_to_die(node.expect_evictions(stubborn), stubborn)
    assert took < 20, f"the pod was given {took:g}s"
