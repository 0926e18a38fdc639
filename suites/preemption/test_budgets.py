"""Preemption against disruption budgets."""

import pytest

from harness import (
    HIGH,
    LOW,
    MEDIUM,
    behaviour,
    budget,
    deployment,
    has,
    needs,
    one_of,
    pod,
    preempted,
    preempts,
    running,
    untouched,
)
from suites.preemption.choosing import SLOTS, expect_choice, fill

pytestmark = [pytest.mark.conformance, needs("cluster-wide")]


def start_protected(namespace, manifest, **budget_options):
    """The budget comes first, so that the scheduler has it in its cache long before it must choose."""
    namespace.start(budget(manifest, min_available=1, **budget_options))
    return namespace.start(manifest)


@behaviour("PRE-17")
def test_a_node_where_no_budget_breaks_is_preferred_even_at_the_cost_of_a_higher_victim(
    cluster, namespace, expect
):
    guarded, open_ = cluster.node(slots=SLOTS), cluster.node(slots=SLOTS)
    protected = start_protected(namespace, *fill(guarded, "protected", [LOW]))
    exposed = namespace.start(*fill(open_, "exposed", [MEDIUM]))

    expect_choice(namespace, expect, open_, guarded, [exposed])

    expect.now(untouched(protected))


@behaviour("PRE-18")
def test_within_a_node_a_budgeted_pod_is_spared_before_a_higher_one(cluster, namespace, expect):
    node = cluster.node(slots=2)
    protected = start_protected(namespace, pod("protected", priority=LOW, slots=1, on=node))
    exposed = namespace.start(pod("exposed", priority=MEDIUM, slots=1, on=node))

    urgent = namespace.create(pod("urgent", priority=HIGH, slots=1, on=node))

    expect.eventually(preempts(urgent, exposed))
    expect.now(untouched(protected))


@behaviour("PRE-19")
def test_preemption_breaks_a_budget_when_nothing_else_can_go(cluster, namespace, expect):
    node = cluster.node(slots=2)
    quorum = namespace.start(deployment("quorum", replicas=2, priority=LOW, slots=1, on=node))
    guard = namespace.start(budget(quorum, min_available=2))
    expect.now(has(guard, status={"disruptionsAllowed": 0}))

    urgent = namespace.create(pod("urgent", priority=HIGH, slots=1, on=node))

    expect.eventually(running(urgent))
    expect.eventually(preempted(one_of(quorum), by=urgent))


@behaviour("PRE-20")
def test_the_scheduler_ignores_a_budget_whose_selector_is_empty_before_1_38(cluster, namespace, expect):
    guarded, open_ = cluster.node(slots=SLOTS), cluster.node(slots=SLOTS)
    everything = {"selector": {"matchLabels": None}}
    covered = start_protected(namespace, *fill(guarded, "covered", [LOW]), spec=everything)
    elsewhere = cluster.namespace("elsewhere")
    exposed = elsewhere.start(*fill(open_, "exposed", [MEDIUM]))

    if cluster.follows("empty-budget-selector"):
        expect_choice(elsewhere, expect, open_, guarded, [exposed])
        expect.now(untouched(covered))
    else:
        expect_choice(elsewhere, expect, guarded, open_, [covered])
        expect.now(untouched(exposed))
