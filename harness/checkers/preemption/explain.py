"""A preemption in words and figures."""

import math
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from fractions import Fraction
from itertools import islice

from harness.checkers.preemption.decision import Decision
from harness.checkers.preemption.views import Scene
from harness.kube.objects import dig, name_of
from harness.kube.pods import is_ready
from harness.kube.quantity import format_quantity
from harness.model.placement import Pod, covers
from harness.model.preemption import Outcome, Site, outcomes_on, predict
from harness.model.reprieve import Effort, TooManyTies
from harness.terminal import table

_SHOWN_OUTCOMES = 3
_SHOWN_PODS = 30


def comparison(scene: Scene, node: str, victims: Collection[str]) -> list[str]:
    """What the rules expect of the cluster as recorded, beside what happened."""
    sites = scene.as_recorded()
    try:
        allowed = predict(sites, scene.preemptor.priority)
    except TooManyTies:
        allowed, expected = [], "one of too many outcomes to list"
    else:
        roomy = [site.name for site in sites if site.fits]
        nothing = f"no victim: {roomy[0]} had room" if roomy else "no victim: no node could be cleared"
        expected = ", or ".join(_phrase(scene, one) for one in allowed[:_SHOWN_OUTCOMES]) or nothing
    saw = f"{_names(scene, victims)} on {node}"
    involved = {node, *(outcome.node for outcome in allowed[:_SHOWN_OUTCOMES])}
    return [
        *table([("expected", expected), ("saw", saw)]),
        *ranking(scene, [site for site in sites if site.name in involved], victims),
    ]


def ranking(scene: Scene, sites: Sequence[Site], victims: Collection[str]) -> list[str]:
    """The pods in the preemptor's way, in the order in which the scheduler would spare them."""
    rows = [_row(scene, scene.preemptor, "", "", "preemptor")]
    for site in sites:
        contenders = site.contenders(scene.preemptor.priority)
        for resident in sorted(site.residents, key=lambda one: one.importance):
            if resident in contenders or resident.id in victims:
                budgets = ", ".join(
                    f"{name.partition('/')[2]} allows {site.allowances[name]}"
                    for name in sorted(resident.budgets)
                )
                fate = "victim" if resident.id in victims else ""
                rows.append(_row(scene, scene.pod(resident.id), site.name, budgets, fate))
    resources = (resource.rpartition("/")[2] for resource in scene.demand.resources[1:])
    heading = ("node", "pod", "priority", "started", *resources, "budget", "")
    more = [f"and {len(rows) - _SHOWN_PODS} more pods"] if len(rows) > _SHOWN_PODS else []
    return [*table([heading, *rows[:_SHOWN_PODS]]), *more]


def broken_budgets(decision: Decision) -> list[str]:
    """An account of the budgets that the decision overspent, if any, and of the scheduler's alternatives."""
    scene, site, outcome, _ = decision
    victims = [scene.pod(victim.id).body for victim in outcome.victims]
    lines = []
    for budget in scene.budgets:
        taken = [name_of(pod) for pod in victims if covers(budget, pod) and is_ready(pod)]
        allowed = dig(budget, "status", "disruptionsAllowed") or 0
        if len(taken) > allowed:
            lines.append(
                f"{name_of(scene.preemptor.body)} preempted {', '.join(taken)} though the budget "
                f"{name_of(budget)} allowed {allowed}; Kubernetes permits this"
            )
    if not lines:
        return []
    return [*lines, _alternative(scene), *ranking(scene, [site], outcome.ids)]


def _alternative(scene: Scene) -> str:
    try:
        for site in scene.as_recorded(scene.budgets):
            for outcome in islice(outcomes_on(site, scene.preemptor.priority, Effort()), 1000):
                if not outcome.violating:
                    return f"another choice would have broken no budget: {_phrase(scene, outcome)}"
    except TooManyTies:
        return "there were too many ties to tell whether another victim existed"
    return "no other victim existed: every choice broke a budget"


def _phrase(scene: Scene, outcome: Outcome) -> str:
    return f"{_names(scene, outcome.ids)} on {outcome.node}"


def _names(scene: Scene, uids: Collection[str]) -> str:
    return " and ".join(sorted(name_of(scene.pod(uid).body) for uid in uids))


def _row(scene: Scene, pod: Pod, node: str, budgets: str, fate: str) -> tuple[object, ...]:
    started = "" if pod.started == math.inf else f"{datetime.fromtimestamp(pod.started, UTC):%H:%M:%S}"
    sizes = (
        format_quantity(Fraction(pod.requests.get(one, 0), 1000), one) for one in scene.demand.resources[1:]
    )
    return (node, name_of(pod.body), pod.priority, started, *sizes, budgets, fate)
