"""The search for a decision, allowed by the rules, that accounts for a victim."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from harness.checkers.core.timeline import Timeline
from harness.checkers.preemption.views import Scene
from harness.kube.objects import Json, is_terminating
from harness.kube.pods import PREEMPTION, disruption_of
from harness.model.placement import Pod
from harness.model.preemption import Cost, Outcome, Site, may_lose_to, outcomes_on
from harness.model.reprieve import Effort, TooManyTies

_STEPS_A_POD = 20
_EXHAUSTIVE_UP_TO = 100  # nodes; above that the scheduler compares only a sample


class Decision(NamedTuple):
    scene: Scene
    site: Site
    outcome: Outcome
    stale: bool  # only a lagging cache accounts for it


def _is_marked(pod: Json) -> bool:
    return disruption_of(pod) == PREEMPTION


def may_preempt(preemptor: Pod, victim: Pod) -> bool:
    return preemptor.priority > victim.priority and preemptor.body["spec"].get("preemptionPolicy") != "Never"


def account_for(
    victim: Pod, group: set[str], scene: Scene, node: str, earlier: Sequence[Decision]
) -> Decision | None:
    """A decision that takes the victim, and if possible its whole group. Raises TooManyTies if unsure."""
    if not may_preempt(scene.preemptor, victim):
        return None
    leaving = {uid for uid, timeline in scene.timelines_on(node).items() if is_leaving(timeline.latest)}
    if scene.bound_to == node:
        leaving = {uid for uid in leaving if uid in group or _made_way(scene.timelines_on(node)[uid], scene)}
    attempts: list[tuple[set[str], set[str] | None]] = [(group, leaving), ({victim.uid}, leaving)]
    if scene.bound_to != node:
        attempts.append(({victim.uid}, None))  # the scheduler may not have finished deleting
    unsure = None
    for including, within in attempts:
        effort = Effort(_STEPS_A_POD * scene.size)
        try:
            for decision in _decisions(scene, node, effort, including=including, within=within):
                if not any(_reopens(one, decision, effort) for one in earlier):
                    return decision
        except TooManyTies as error:
            unsure = error
    if unsure:
        raise unsure
    return None


def is_leaving(pod: Pod | None) -> bool:
    return pod is None or pod.finished or is_terminating(pod.body) or _is_marked(pod.body)


def _made_way(pod: Timeline[Pod], scene: Scene) -> bool:
    """One that outstayed the preemptor's binding, and then left with no mark, was no victim."""
    left = pod.departure(is_leaving)
    return not (left and scene.bound_at and left > scene.bound_at) or bool(
        pod.first(lambda one: _is_marked(one.body))
    )


def _reopens(earlier: Decision, later: Decision, effort: Effort) -> bool:
    """Whether the later decision only takes the other side of a tie, with the first victims still there."""
    timelines, ids = later.scene.timelines_on(later.site.name), later.outcome.ids
    spared = {resident.id for resident in later.site.residents} - ids
    return any(timelines[uid].first(is_leaving) for uid in earlier.outcome.ids & spared) and any(
        outcomes_on(earlier.site, earlier.scene.preemptor.priority, effort, including=ids, within=ids)
    )


def _decisions(
    scene: Scene, node: str, effort: Effort, *, including: Collection[str], within: Collection[str] | None
) -> Iterator[Decision]:
    """Each allowed decision whose victims on the node include some pods and lie within others."""
    too_dear = None  # the least cost that some other node is known to undercut
    for age, site in enumerate(scene.views(node, effort)):
        if site is None:
            continue
        for outcome in outcomes_on(
            site, scene.preemptor.priority, effort, including=including, within=within
        ):
            if too_dear and outcome.cost >= too_dear:
                continue
            oldest = age
            for rival in sorted(scene.nodes.keys() - {node}):
                needed = _age_of_losing_view(scene, rival, outcome.cost, effort)
                if needed is None:
                    too_dear = outcome.cost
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
