"""The victims and the node that the scheduler may choose.

Every filter is reduced to arithmetic: a node has `capacity` in some dimensions once the preemptor is counted,
and each resident `takes` some of it. The scheduler's sort leaves ties in no defined order, so the answer
is a set of outcomes.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

from harness.model.reprieve import Amounts, Effort, Reprieve, Resident, ties, without

# The scheduler adds this to each priority so that a sum never shrinks with one more victim.
_PRIORITY_OFFSET = 2**31


@dataclass(frozen=True)
class Site:
    """A node as one preemptor finds it."""

    name: str
    capacity: Amounts
    residents: tuple[Resident, ...]
    allowances: Mapping[str, int] = field(default_factory=dict, hash=False)  # disruptions, by budget

    @property
    def fits(self) -> bool:
        return min(without(self.capacity, self.residents), default=0) >= 0

    def contenders(self, priority: int) -> list[Resident]:
        """The lower pods that bear on the outcome, the most important first.

        The rest take nothing that is short and share no budget with a pod that does, so they always stay.
        """
        short = [left < 0 for left in without(self.capacity, self.residents)]
        lower = [pod for pod in self.residents if pod.priority < priority]
        in_the_way = {pod.id for pod in lower if any(compress(pod.takes, short))}
        budgets = {budget for pod in lower if pod.id in in_the_way for budget in pod.budgets}
        return sorted(
            (pod for pod in lower if pod.id in in_the_way or pod.budgets & budgets),
            key=lambda pod: pod.importance,
        )


class Cost(NamedTuple):
    """What the scheduler compares between nodes, in order. The least wins."""

    violations: int
    top_priority: int
    weighted_priorities: int
    victims: int
    seniority: float


@dataclass(frozen=True)
class Outcome:
    node: str
    victims: tuple[Resident, ...]
    violating: frozenset[str]  # the victims that a budget had no allowance for

    @property
    def ids(self) -> frozenset[str]:
        return frozenset(victim.id for victim in self.victims)

    @property
    def cost(self) -> Cost:
        top = min(self.victims, key=lambda victim: victim.importance)
        weighted = sum(victim.priority + _PRIORITY_OFFSET for victim in self.victims)
        return Cost(len(self.violating), top.priority, weighted, len(self.victims), -top.started)


def outcomes_on(
    site: Site,
    priority: int,
    effort: Effort,
    *,
    including: Collection[str] = (),
    within: Collection[str] | None = None,
) -> Iterator[Outcome]:
    """Each way in which a preemptor of this priority may clear the node, costly ways first as a rule.

    Only outcomes are sought whose victims include all of `including` and lie `within` the given pods.
    """
    effort.spend(len(site.residents) + 1)
    lower = site.contenders(priority)
    capacity = without(site.capacity, (pod for pod in site.residents if pod.priority >= priority))
    if site.fits or min(capacity) < 0 or not {pod.id for pod in lower}.issuperset(including):
        return
    search = Reprieve(effort, including, {pod.id for pod in lower} if within is None else within)
    for violating in search.violating_sets(ties(lower), site.allowances):
        first = [pod for pod in lower if pod.id in violating]
        then = [pod for pod in lower if pod.id not in violating]
        for victims in search.victim_sets([*ties(first), *ties(then)], capacity):
            yield Outcome(site.name, victims, violating.intersection(pod.id for pod in victims))


def may_lose_to(site: Site, priority: int, cost: Cost, effort: Effort) -> bool:
    """Whether the scheduler may pass this node over for an outcome of the given cost elsewhere."""
    if site.fits:
        return False
    hopeless = True
    for outcome in outcomes_on(site, priority, effort):
        hopeless = False
        if outcome.cost >= cost:
            return True
    return hopeless


def predict(sites: Sequence[Site], priority: int) -> list[Outcome]:
    """All outcomes that the rules allow, up to twins. There are none if the pod fits or nothing helps."""
    effort = Effort()
    return [
        outcome
        for site in sites
        for outcome in dict.fromkeys(outcomes_on(site, priority, effort))
        if _wins(outcome, sites, priority, effort)
    ]


def allows(sites: Sequence[Site], priority: int, node: str, victims: Collection[str]) -> bool:
    """Whether the rules allow exactly these victims on this node."""
    effort = Effort()
    return any(
        _wins(outcome, sites, priority, effort)
        for site in sites
        if site.name == node
        for outcome in outcomes_on(site, priority, effort, including=victims, within=victims)
    )


def _wins(outcome: Outcome, sites: Sequence[Site], priority: int, effort: Effort) -> bool:
    rivals = (site for site in sites if site.name != outcome.node)
    return all(may_lose_to(site, priority, outcome.cost, effort) for site in rivals)
