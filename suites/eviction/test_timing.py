"""Soft thresholds, and how long a pressure condition lasts."""

import pytest

from harness import (
    Inconclusive,
    Unsupported,
    behaviour,
    event,
    gone,
    ignore_sigterm,
    needs,
    pod,
    running,
    scaled,
)

from .observations import evicted, last_transition, relieved, time_of_eviction, time_to_die, under_pressure
from .settings import (
    LONGEST_TRANSITION_SECONDS,
    PASS_SECONDS,
    has_soft_threshold,
    seconds_between,
    soft_grace_period,
    transition_period,
)

pytestmark = [pytest.mark.conformance, needs("kubelet", "memory-pressure")]

# A condition is stamped when the node's status is next written, and cut to the second.
STAMP_LAG = 3


@pytest.fixture
def soft_node(node_pressure):
    return node_pressure("memory", best=has_soft_threshold, lacking="worker with a soft memory threshold")


@behaviour("EVI-13")
def test_a_short_spike_over_a_soft_threshold_is_reported_and_evicts_nobody(soft_node, namespace, expect):
    node, grace = soft_node, soft_grace_period(soft_node.kubelet)
    [resident] = node.start(pod("resident"))

    spike = node.run_short(soft=True)
    reported = node.expect(under_pressure(node.node, "memory")).at
    namespace.delete(spike)
    if expect.eventually(gone(spike)).at - reported > grace - STAMP_LAG:
        raise Inconclusive(f"the spike could not be ended within the grace period of {grace:g}s")

    expect.eventually(relieved(node.node, "memory"), within=LONGEST_TRANSITION_SECONDS + 3 * PASS_SECONDS)
    expect.now(running(resident))


@behaviour("EVI-13", "EVI-14")
def test_a_soft_threshold_evicts_after_its_grace_period_and_caps_the_pods_own(cluster, soft_node, expect):
    node, grace = soft_node, soft_grace_period(soft_node.kubelet)
    cap = node.kubelet.config.get("evictionMaxPodGracePeriod", 0)
    if not 8 <= cap <= 30:
        raise Unsupported(
            f"needs an evictionMaxPodGracePeriod of 8 to 30, to tell it from the pods' own, not {cap}"
        )
    brisk, slow = node.start(
        pod("brisk", grace=2, does=[ignore_sigterm()]), pod("slow", grace=300, does=[ignore_sigterm()])
    )

    node.run_short(soft=True)

    decided = event(brisk, "Evicted") & event(slow, "Evicted") & under_pressure(node.node, "memory")
    state = node.expect(evicted(brisk) & evicted(slow) & decided, after=grace + 2 * cap)
    first = min(time_of_eviction(state, one) for one in (brisk, slow))
    waited = seconds_between(last_transition(state, node.node, "memory"), first)
    assert waited >= grace - STAMP_LAG, (
        f"the first eviction came {waited:g}s into a grace period of {grace:g}s"
    )
    # A slow machine's runtime gets longer to stop a pod, but never so long that the cap could pass for 2 s.
    stopping = min(scaled(5), cap - 3)
    for victim, due in ((slow, cap), (brisk, 2 if cluster.follows("own-eviction-grace") else cap)):
        took = time_to_die(state, victim)
        assert due - 1 <= took < due + stopping, (
            f"{victim['metadata']['name']} was given {took:g}s, and was due {due}s"
        )


@behaviour("EVI-15")
def test_a_pressure_condition_clears_once_the_transition_period_has_passed(node_pressure, namespace, expect):
    node = node_pressure("memory", best=transition_period)
    period = min(transition_period(node.kubelet), LONGEST_TRANSITION_SECONDS)
    spike = node.run_short()
    raised = last_transition(node.expect(under_pressure(node.node, "memory")), node.node, "memory")

    namespace.delete(spike)

    expect.eventually(gone(spike))
    state = expect.eventually(relieved(node.node, "memory"), within=period + 2 * PASS_SECONDS)
    lasted = seconds_between(raised, last_transition(state, node.node, "memory"))
    assert lasted >= period - STAMP_LAG, f"the condition lasted {lasted:g}s, and the period is {period:g}s"
