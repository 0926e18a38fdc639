"""The generator, the comparison and the shrinking, without a cluster."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

from harness.model.prediction import sites_for
from harness.model.preemption import allows, predict
from suites.generated.layouts import PREEMPTOR, generate, shrink
from suites.generated.trial import Trial


def trial_of(layout):
    started = {one.name: f"2030-01-01T00:00:0{int(one.late)}Z" for one in layout.tenants}
    return Trial(layout, "abcd", started, node=None, victims=frozenset())


def test_a_seed_gives_one_layout():
    assert generate(7, 3) == generate(7, 3) != generate(8, 3)


def test_most_layouts_preempt_and_a_wrong_answer_to_any_disagrees():
    kinds = Counter()
    for seed in range(200):
        idle = trial_of(generate(seed, 4))
        outcomes = predict(sites_for(*idle.objects()), PREEMPTOR)
        kinds["preempts" if outcomes else "waits" if idle.agrees else "fits"] += 1
        for outcome in outcomes:
            kinds["breaks a budget"] += bool(outcome.violating)
            assert not idle.agrees
            assert replace(idle, node=outcome.node, victims=outcome.ids).agrees
            assert not replace(idle, node=outcome.node, victims=outcome.ids - {min(outcome.ids)}).agrees
    assert kinds["preempts"] > 140
    assert min(kinds["waits"], kinds["fits"], kinds["breaks a budget"]) > 5


def test_a_layout_that_shows_a_scheduler_ignoring_budgets_shrinks_to_two_pods():
    def exposes(layout):
        careless = trial_of(replace(layout, allowances=()))
        return any(
            not replace(trial_of(layout), node=outcome.node, victims=outcome.ids).agrees
            for outcome in predict(sites_for(*careless.objects()), PREEMPTOR)
        )

    layouts = (generate(seed, 4) for seed in range(200))
    large = next(layout for layout in layouts if len(layout.tenants) > 8 and exposes(layout))
    small = shrink(large, lambda candidates: next(filter(exposes, candidates), None))
    assert len(small.tenants) == 2
    assert "allows" in "\n".join(trial_of(small).describe())


def test_a_trial_agrees_with_exactly_the_victims_that_the_checkers_allow():
    for seed in range(40):
        idle = trial_of(generate(seed, 4))
        sites = sites_for(*idle.objects())
        for site in sites:
            names = [one.id for one in site.residents]
            for victims in (
                frozenset(some) for n in range(len(names)) for some in combinations(names, n + 1)
            ):
                trial = replace(idle, node=site.name, victims=victims)
                assert trial.agrees == allows(sites, PREEMPTOR, site.name, victims), (seed, victims)
