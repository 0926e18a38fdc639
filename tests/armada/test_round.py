"""The scheduling round on worked examples."""

from collections import Counter
from fractions import Fraction

import pytest

from harness.subjects.armada.scheduler.model import (
    Cause,
    Gang,
    Job,
    Node,
    Preemption,
    PriorityClass,
    Queue,
    Resources,
)
from harness.subjects.armada.scheduler.round import schedule
from harness.subjects.armada.scheduler.shares import adjusted_shares

FIRM = PriorityClass("firm", 1000, preemptible=False)
SOFT = PriorityClass("soft", 1000, preemptible=True)
LOW = PriorityClass("low", 10, preemptible=True)
URGENT = PriorityClass("urgent", 2000, preemptible=False)


def job(name, node=None, kind=SOFT, slots=1, **more):
    """The first letter of the name is the queue."""
    return Job(
        id=name, queue=name[0], priority_class=kind, requests=Resources(memory=slots), node=node, **more
    )


def decide(slots, *jobs, factors=None):
    nodes = [Node(name, Resources(memory=size)) for name, size in slots.items()]
    return schedule(
        nodes, {name: Queue(name, Fraction((factors or {}).get(name, 1))) for name in "abc"}, jobs
    )


@pytest.mark.parametrize(
    ("slots", "runs", "asks", "factors", "after", "stopped"),
    [
        (3, {"a": 3}, {"b": 2}, {}, {"a": 2, "b": 1}, 1),
        (3, {"b": 3}, {"a": 2}, {}, {"a": 2, "b": 1}, 2),
        (4, {"a": 4}, {"b": 4}, {}, {"a": 2, "b": 2}, 2),
        (4, {"a": 4}, {"b": 1}, {}, {"a": 3, "b": 1}, 1),
        (4, {"a": 2, "b": 2}, {"b": 3}, {}, {"a": 2, "b": 2}, 0),
        (6, {"a": 6}, {"b": 6}, {"a": 2}, {"a": 2, "b": 4}, 4),
        (10, {}, {"a": 1, "b": 10, "c": 10}, {"c": 2}, {"a": 1, "b": 6, "c": 3}, 0),
    ],
)
def test_fair_share(slots, runs, asks, factors, after, stopped):
    running = [job(f"{queue}-runs-{n}", "n") for queue, count in runs.items() for n in range(count)]
    waiting = [job(f"{queue}-asks-{n}") for queue, count in asks.items() for n in range(count)]

    decision = decide({"n": slots}, *running, *waiting, factors=factors)

    kept = [each.id for each in running if each.id not in decision.preemptions]
    assert Counter(name[0] for name in [*kept, *decision.leases]) == after
    assert len(decision.preemptions) == stopped


def test_a_spare_share_is_split_by_weight():
    weights = {"a": Fraction(1), "b": Fraction(1), "c": Fraction(1, 2)}
    shares = adjusted_shares(weights, {"a": Fraction(1, 10), "b": Fraction(1), "c": Fraction(1)})
    assert shares == {"a": Fraction(1, 10), "b": Fraction(6, 10), "c": Fraction(3, 10)}


def test_usage_is_that_of_the_dominant_resource():
    assert Resources(millicpu=2, memory=40).share_of(Resources(millicpu=10, memory=100)) == Fraction(4, 10)


def test_the_victim_is_the_last_of_its_queue():
    decision = decide({"n": 2}, job("a1", "n", priority=9), job("a2", "n", priority=1), job("b1"))
    assert decision.preemptions == {"a1": Preemption(Cause.FAIR_SHARE, ("b1",))}


def test_a_job_that_does_not_fit_blocks_nobody():
    assert decide({"n": 1}, job("a1", slots=2), job("a2", priority=5)).leases == {"a2": "n"}


def test_the_fullest_node_that_fits_is_chosen():
    assert decide({"m": 4, "n": 4}, job("a1", "n"), job("a2")).leases == {"a2": "n"}


def test_urgency_reaches_into_the_lowest_class_that_suffices():
    decision = decide({"m": 1, "n": 1}, job("a1", "m"), job("a2", "n", LOW), job("a3", kind=URGENT))
    assert decision.preemptions == {"a2": Preemption(Cause.URGENCY, ("a3",))}


def test_urgent_jobs_on_one_node_share_the_blame():
    decision = decide({"n": 2}, job("a1", "n", slots=2), job("a2", kind=URGENT), job("a3", kind=URGENT))
    assert decision.preemptions == {"a1": Preemption(Cause.URGENCY, ("a2", "a3"))}


def test_an_urgent_job_takes_from_a_queue_over_its_share_by_fair_share():
    decision = decide({"n": 2}, job("a1", "n"), job("a2", "n"), job("b1", kind=URGENT))
    assert decision.preemptions == {"a2": Preemption(Cause.FAIR_SHARE, ("b1",))}


def test_a_small_job_is_spared_when_a_large_one_must_go_anyway():
    decision = decide({"n": 3}, job("a1", "n", slots=2), job("a2", "n"), job("a3", kind=URGENT, slots=2))
    assert set(decision.preemptions) == {"a1"}


def test_a_gang_member_on_another_node_goes_as_a_fellow():
    gang = Gang("g", 2)
    urgent = job("a3", kind=URGENT, allowed_nodes=frozenset("n"))
    decision = decide({"m": 1, "n": 1}, job("a1", "m", gang=gang), job("a2", "n", gang=gang), urgent)
    assert decision.preemptions == {
        "a1": Preemption(Cause.URGENCY, ("a3",), fellow="a2"),
        "a2": Preemption(Cause.URGENCY, ("a3",)),
    }


def test_a_gang_keeps_to_one_value_of_its_uniformity_label():
    zones = {"k": "east", "m": "west", "n": "west"}
    nodes = [Node(name, Resources(memory=1), {"zone": zone}) for name, zone in zones.items()]
    members = [job(name, gang=Gang("g", 2, "zone")) for name in ("a1", "a2")]
    assert set(schedule(nodes, {"a": Queue("a")}, members).leases.values()) == {"m", "n"}


def test_a_shrunken_or_lost_node_preempts_nothing():
    assert not decide({"n": 1}, job("a1", "n"), job("a2", "n"), job("b1", "lost")).preemptions
