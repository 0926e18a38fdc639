"""Which node is chosen when several would do."""

import pytest

from harness import LOW, behaviour, needs, ready_after, untouched
from suites.preemption.choosing import SLOTS, expect_choice, fill

pytestmark = [pytest.mark.conformance, needs("cluster-wide")]


@pytest.mark.parametrize(
    ("going", "staying"),
    [
        pytest.param([10, 10], [20], marks=behaviour("PRE-14"), id="lowest top victim"),
        pytest.param([30, 30], [30, 10, 10], marks=behaviour("PRE-15"), id="then fewest victims"),
        pytest.param([30, 10], [30, 20], marks=behaviour("PRE-15"), id="then smallest total"),
    ],
)
def test_the_node_with_the_cheapest_victims_is_chosen(cluster, namespace, expect, going, staying):
    other, chosen = cluster.node(slots=SLOTS), cluster.node(slots=SLOTS)
    pods = namespace.start_all(*fill(chosen, "goes", going), *fill(other, "stays", staying))

    expect_choice(namespace, expect, chosen, other, pods[: len(going)])

    expect.now(untouched(*pods[len(going) :]))


@behaviour("PRE-16")
def test_between_like_nodes_the_one_whose_victim_started_last_is_chosen(cluster, namespace, expect):
    other, chosen = cluster.node(slots=SLOTS), cluster.node(slots=SLOTS)
    # Start times are whole seconds, and this pod takes more than one to start.
    older = namespace.start(*fill(other, "stays", [LOW], ready_after(1.1)))
    newer = namespace.start(*fill(chosen, "goes", [LOW]))

    expect_choice(namespace, expect, chosen, other, [newer])

    expect.now(untouched(older))
