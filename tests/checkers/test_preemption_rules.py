"""The predictor against worked examples, and against a plain walk through every order of tied pods."""

from itertools import chain, combinations, permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.model.preemption import Outcome, Site, allows, predict
from harness.model.reprieve import Resident, TooManyTies

URGENT = 100


def resident(name, priority, size=1, *, started=0, budget=None):
    return Resident(name, priority, started, (size,), frozenset([budget] if budget else []))


def full(name, *pods, demand, **allowances):
    return Site(name, (sum(pod.takes[0] for pod in pods) - demand,), pods, allowances)


def victims(*sites):
    return [(outcome.node, sorted(outcome.ids)) for outcome in predict(sites, URGENT)]


def test_a_small_pod_outlives_a_larger_one_of_higher_priority():
    assert victims(full("a", resident("small", 10), resident("large", 20, 3), demand=3)) == [("a", ["large"])]


def test_the_walk_is_greedy_and_does_not_seek_the_fewest_victims():
    pods = resident("x", 10), resident("y", 10), resident("large", 20, 2)
    assert victims(full("a", *pods, demand=2)) == [("a", ["x", "y"])]


def test_the_allowance_is_spent_on_the_more_important_pod():
    pods = resident("low", 10, budget="b"), resident("high", 20, budget="b")
    assert victims(full("a", *pods, demand=1, b=1)) == [("a", ["high"])]


@pytest.mark.parametrize(
    ("winner", "loser"), [((10, 10), (20,)), ((30, 30), (30, 10, 10)), ((30, 10), (30, 20))]
)
def test_nodes_compare_by_top_victim_then_count_then_total(winner, loser):
    def site(name, priorities):
        size = 6 // len(priorities)
        return full(name, *(resident(f"{name}{i}", one, size) for i, one in enumerate(priorities)), demand=6)

    assert [node for node, _ in victims(site("loser", loser), site("winner", winner))] == ["winner"]


def test_an_intact_budget_outranks_priority():
    protected = full("a", resident("low", 10, budget="b"), demand=1, b=0)
    assert victims(protected, full("b", resident("high", 50), demand=1)) == [("b", ["high"])]


def test_the_node_whose_victim_started_last_wins():
    old, new = (full(name, resident(name, 10, started=at), demand=1) for name, at in (("old", 1), ("new", 2)))
    assert victims(old, new) == [("new", ["new"])]


def test_nothing_is_preempted_while_a_node_has_room_or_when_nothing_helps():
    assert victims(full("a", resident("low", 10), demand=1), Site("b", (0,), ())) == []
    assert victims(full("a", resident("low", 10), resident("peer", URGENT), demand=2)) == []


def test_a_hundred_tied_twins_are_one_outcome():
    site = full("a", *(resident(f"p{i}", 10) for i in range(100)), demand=50)
    assert len(predict([site], URGENT)) == 1
    assert allows([site], URGENT, "a", {f"p{i}" for i in range(0, 100, 2)})


def test_too_many_unlike_tied_pods_are_refused_but_a_given_answer_can_still_be_checked(monkeypatch):
    monkeypatch.setattr("harness.model.reprieve._STEPS", 2000)
    site = full("a", *(resident(f"p{i}", 10, 100 + i) for i in range(60)), demand=3000)
    with pytest.raises(TooManyTies):
        predict([site], URGENT)
    assert allows([site], URGENT, "a", {f"p{i}" for i in range(27)})
    assert not allows([site], URGENT, "a", {f"p{i}" for i in range(29)})


def walk(site, order):
    """The scheduler's procedure for one order of the lower pods."""
    present = [pod for pod in site.residents if pod not in order]

    def fits(pods):
        return all(sum(pod.takes[i] for pod in pods) <= room for i, room in enumerate(site.capacity))

    if not fits(present):
        return None
    left, violating, gone = dict(site.allowances), [], []
    for pod in order:
        for budget in pod.budgets:
            left[budget] -= 1
        if any(left[budget] < 0 for budget in pod.budgets):
            violating.append(pod)
    for pod in [*violating, *(pod for pod in order if pod not in violating)]:
        (present if fits([*present, pod]) else gone).append(pod)
    return Outcome(site.name, tuple(gone), frozenset(pod.id for pod in gone if pod in violating))


def by_brute_force(sites):
    if any(site.fits for site in sites):
        return set()
    per_node = [
        {
            walk(site, order)
            for order in permutations(pod for pod in site.residents if pod.priority < URGENT)
            if [pod.importance for pod in order] == sorted(pod.importance for pod in order)
        }
        for site in sites
    ]
    allowed = set()
    for choice in product(*per_node):
        candidates = [outcome for outcome in choice if outcome]
        best = min((outcome.cost for outcome in candidates), default=None)
        allowed |= {(outcome.node, outcome.ids) for outcome in candidates if outcome.cost == best}
    return allowed


@st.composite
def clusters(draw, most_budgets):
    allowances = {name: draw(st.integers(0, 2)) for name in "xy"}
    sites = []
    for node in "ab"[: draw(st.integers(1, 2))]:
        pods = tuple(
            Resident(
                f"{node}{i}",
                draw(st.sampled_from([10, 10, 10, 20, URGENT])),
                draw(st.sampled_from([0, 0, 1])),
                (draw(st.integers(1, 3)), draw(st.integers(0, 1))),
                draw(st.frozensets(st.sampled_from("xy"), max_size=most_budgets)),
            )
            for i in range(draw(st.integers(2, 5)))
        )
        room = (sum(pod.takes[0] for pod in pods) - draw(st.integers(1, 4)), draw(st.integers(1, 5)))
        sites.append(Site(node, room, pods, allowances))
    return sites


def by_the_predictor(sites):
    return {
        (site.name, frozenset(ids))
        for site in sites
        for ids in chain.from_iterable(combinations([p.id for p in site.residents], n) for n in range(1, 6))
        if allows(sites, URGENT, site.name, ids)
    }


@given(clusters(most_budgets=1))
def test_the_predictor_allows_exactly_what_some_order_of_the_ties_gives(sites):
    expected = by_brute_force(sites)
    assert by_the_predictor(sites) == expected
    predicted = {(outcome.node, outcome.ids) for outcome in predict(sites, URGENT)}
    assert predicted <= expected
    assert bool(predicted) == bool(expected)


@given(clusters(most_budgets=2))
def test_overlapping_budgets_never_rule_out_what_some_order_gives(sites):
    assert by_the_predictor(sites) >= by_brute_force(sites)
