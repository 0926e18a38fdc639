"""The search for a decision, allowed by the rules, that accounts for a victim."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from harness.checkers.preemption.views import Scene
from harness.checkers.rules.preemption import Cost, Outcome, Site, may_lose_to, outcomes_on
from harness.checkers.rules.reprieve import Effort

_EXHAUSTIVE_UP_TO = 100  # nodes; above that the scheduler compares only a sample


class Decision(NamedTuple):
    scene: Scene
    site: Site
    outcome: Outcome
    stale: bool  # only a lagging cache accounts for it


def decisions(
    scene: Scene, node: str, effort: Effort, *, including: Collection[str], within: Collection[str] | None
) -> Iterator[Decision]:
    """Each allowed decision whose victims on the node include some pods and lie within others."""
    for age, site in enumerate(scene.views(node, effort)):
        if site is None:
            continue
        for outcome in outcomes_on(
            site, scene.preemptor.priority, effort, including=including, within=within
        ):
            oldest = age
            for rival in sorted(scene.nodes.keys() - {node}):
                needed = _age_of_losing_view(scene, rival, outcome.cost, effort)
                if needed is None:
                    break
                oldest = max(oldest, needed)
            else:
                yield Decision(scene, site, outcome, stale=oldest > 0)


def _age_of_losing_view(scene: Scene, rival: str, cost: Cost, effort: Effort) -> int | None:
    sampled = len(scene.nodes) > _EXHAUSTIVE_UP_TO
    for age, site in enumerate(scene.views(rival, effort)):
        if site is None or (
            not site.fits if sampled else may_lose_to(site, scene.preemptor.priority, cost, effort)
        ):
            return age
    return None
