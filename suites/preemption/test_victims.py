"""Which pods go, once the node is given."""

import pytest

from harness import HIGH, LOW, MEDIUM, behaviour, has, needs, pod, preempts, ready_after, untouched
from suites.rewriting import needs_exact_requests

pytestmark = [pytest.mark.conformance, needs("cluster-wide")]


@behaviour("PRE-12")
def test_a_small_pod_of_the_lowest_priority_is_spared_when_it_need_not_go(cluster, namespace, expect):
    node = cluster.node(slots=4)
    small, large = namespace.start_all(
        pod("small", priority=LOW, slots=1, on=node), pod("large", priority=MEDIUM, slots=3, on=node)
    )

    urgent = namespace.create(pod("urgent", priority=HIGH, slots=3, on=node))

    expect.eventually(preempts(urgent, large))
    expect.now(untouched(small))


@behaviour("PRE-13")
def test_of_like_pods_those_that_started_later_go(cluster, namespace, expect):
    half = 6  # a scheduler that picked six of twelve by chance would pass once in 924 runs
    node = cluster.node(slots=2 * half)
    like = {"priority": LOW, "slots": 1, "on": node}
    # Start times are whole seconds, and these pods take more than one to start.
    older = namespace.start_all(*(pod(f"older-{n}", **like, does=[ready_after(1.1)]) for n in range(half)))
    newer = namespace.start_all(*(pod(f"newer-{n}", **like) for n in range(half)))

    urgent = namespace.create(pod("urgent", priority=HIGH, slots=half, on=node))

    expect.eventually(preempts(urgent, *newer))
    expect.now(untouched(*older))


@behaviour("PRE-21")
@needs_exact_requests
def test_a_guaranteed_pod_is_preempted_while_a_higher_best_effort_one_stays(cluster, namespace, expect):
    node = cluster.node(slots=2)
    guaranteed, best_effort = namespace.start_all(
        pod("guaranteed", priority=LOW, slots=1, on=node, limits={"cpu": "250m", "memory": "64Mi"}),
        pod("best-effort", priority=MEDIUM, slots=1, on=node),
    )
    expect.now(
        has(guaranteed, status={"qosClass": "Guaranteed"})
        & has(best_effort, status={"qosClass": "BestEffort"})
    )

    urgent = namespace.create(pod("urgent", priority=HIGH, slots=1, on=node))

    expect.eventually(preempts(urgent, guaranteed))
    expect.now(untouched(best_effort))


@behaviour("PRE-22")
def test_a_spread_rule_can_cost_more_victims_than_room_alone_would(cluster, namespace, expect):
    sparse, crowded = cluster.node(slots=1), cluster.node(slots=3)
    group = {"group": "spread"}
    anchor, lowest, lower, low = namespace.start_all(
        pod("anchor", priority=HIGH, slots=1, on=sparse, labels=group),
        *(pod(f"low-{value}", priority=value, slots=1, on=crowded, labels=group) for value in (10, 20, 30)),
    )
    rule = {"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "DoNotSchedule"}
    spread = {"topologySpreadConstraints": [rule | {"labelSelector": {"matchLabels": group}}]}

    urgent = namespace.create(
        pod("urgent", priority=MEDIUM, slots=1, on=[sparse, crowded], labels=group, spec=spread)
    )

    expect.eventually(preempts(urgent, lowest, lower))
    expect.now(untouched(anchor, low))
