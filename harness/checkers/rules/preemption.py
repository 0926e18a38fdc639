"""The victims and the node that the scheduler may choose.

Every filter is reduced to arithmetic: a node has `room` in some dimensions once the preemptor is counted,
and each resident `takes` some of it. The scheduler's sort leaves ties in no defined order, so the answer
is a set of outcomes. Pods that differ in nothing but their name are twins, and outcomes that differ only
by swapping twins are produced once.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import add, le, sub
from typing import NamedTuple

Amounts = tuple[int, ...]

# The scheduler adds this to each priority so that a sum never shrinks with one more victim.
_PRIORITY_OFFSET = 2**31


class TooManyTies(Exception):
    """Ties allow more outcomes than can be tried."""


class Effort:
    """A bound on the search, so that no history takes long to judge."""

    def __init__(self, steps: int = 200_000) -> None:
        self._left = steps

    def spend(self, steps: int = 1) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooManyTies


@dataclass(frozen=True)
class Resident:
    """A pod that holds room on a node."""

    id: str
    priority: int
    started: float  # infinite while the pod has no start time, which the scheduler reads as "now"
    takes: Amounts
    budgets: frozenset[str] = frozenset()

    @property
    def importance(self) -> tuple[int, float]:
        """Sorts the pod that the scheduler most wants to keep first."""
        return -self.priority, self.started


@dataclass(frozen=True)
class Site:
    """A node as one preemptor finds it."""

    name: str
    room: Amounts
    residents: tuple[Resident, ...]
    allowances: Mapping[str, int] = field(default_factory=dict, hash=False)  # disruptions, by budget

    @property
    def fits(self) -> bool:
        return min(_without(self.room, self.residents), default=0) >= 0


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
    lower = sorted((pod for pod in site.residents if pod.priority < priority), key=lambda pod: pod.importance)
    room = _without(site.room, (pod for pod in site.residents if pod.priority >= priority))
    if site.fits or min(room) < 0 or not {pod.id for pod in lower}.issuperset(including):
        return
    search = _Search(effort, including, {pod.id for pod in lower} if within is None else within)
    for violating in search.violating_sets(_ties(lower), site.allowances):
        first = [pod for pod in lower if pod.id in violating]
        then = [pod for pod in lower if pod.id not in violating]
        for victims in search.victim_sets([*_ties(first), *_ties(then)], room):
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


def _without(room: Amounts, pods: Iterable[Resident]) -> Amounts:
    for pod in pods:
        room = tuple(map(sub, room, pod.takes))
    return room


def _ties(pods: Sequence[Resident]) -> list[list[Resident]]:
    return [list(tied) for _, tied in groupby(pods, key=lambda pod: pod.importance)]


@dataclass
class _Search:
    effort: Effort
    must_go: Collection[str]
    may_go: Collection[str]

    def violating_sets(
        self, batches: Sequence[list[Resident]], allowances: Mapping[str, int]
    ) -> Iterator[frozenset[str]]:
        """The pods for which no allowance is left, when it is spent on the most important first."""
        if not batches:
            yield frozenset()
            return
        covered = [pod for pod in batches[0] if pod.budgets]
        budgets = sorted({budget for pod in covered for budget in pod.budgets})
        left = tuple(max(allowances[budget], 0) for budget in budgets)

        def spends(pod: Resident) -> Amounts:
            return tuple(int(budget in pod.budgets) for budget in budgets)

        # A pod that violates one budget still spends the other's allowance, so some may go to waste.
        wasteful = any(len(pod.budgets) > 1 for pod in covered)
        remaining = dict(allowances)
        for pod in covered:
            for budget in pod.budgets:
                remaining[budget] -= 1
        for violating in self._left_out(
            self._twins(covered), left, spends, lambda twins: range(len(twins) + 1)
        ):
            if wasteful:
                possible = all(any(remaining[budget] < 0 for budget in pod.budgets) for pod in violating)
            else:
                possible = _none_fits(violating, covered, left, spends)
            if possible:
                for later in self.violating_sets(batches[1:], remaining):
                    yield later.union(pod.id for pod in violating)

    def victim_sets(self, batches: Sequence[list[Resident]], room: Amounts) -> Iterator[tuple[Resident, ...]]:
        """Put the batches back in turn. Within a batch the order is free, so any full packing may stay."""
        if not batches:
            yield ()
            return
        batch = batches[0]
        if min(_without(room, batch)) >= 0:
            choices: Iterable[tuple[Resident, ...]] = [] if any(p.id in self.must_go for p in batch) else [()]
        else:
            choices = self._left_out(self._twins(batch), room, _takes, self._may_stay)
        for victims in choices:
            if _none_fits(victims, batch, room, _takes):
                gone = {pod.id for pod in victims}
                for later in self.victim_sets(
                    batches[1:], _without(room, (p for p in batch if p.id not in gone))
                ):
                    yield victims + later

    def _may_stay(self, twins: Sequence[Resident]) -> range:
        if twins[0].id in self.must_go:
            return range(1)
        return range(0 if twins[0].id in self.may_go else len(twins), len(twins) + 1)

    def _twins(self, pods: Iterable[Resident]) -> list[list[Resident]]:
        """Large pods come first: keeping them leaves the most victims, which is what a rival node needs."""
        classes: dict[Hashable, list[Resident]] = {}
        for pod in sorted(pods, key=_takes, reverse=True):
            likeness = (pod.takes, pod.budgets, pod.id in self.must_go, pod.id in self.may_go)
            classes.setdefault(likeness, []).append(pod)
        return list(classes.values())

    def _left_out(
        self,
        classes: Sequence[list[Resident]],
        room: Amounts,
        size: Callable[[Resident], Amounts],
        counts: Callable[[Sequence[Resident]], range],
    ) -> Iterator[tuple[Resident, ...]]:
        """For each choice of pods that fits the room, the pods that were not chosen."""
        self.effort.spend()
        if not classes:
            yield ()
            return
        twins = classes[0]
        for count in reversed(counts(twins)):
            left = tuple(free - count * each for free, each in zip(room, size(twins[0]), strict=True))
            if min(left) >= 0:
                for others in self._left_out(classes[1:], left, size, counts):
                    yield (*twins[count:], *others)


def _takes(pod: Resident) -> Amounts:
    return pod.takes


def _none_fits(
    left_out: Sequence[Resident],
    batch: Sequence[Resident],
    room: Amounts,
    size: Callable[[Resident], Amounts],
) -> bool:
    """Whether the rest of the batch leaves too little room for any pod that was left out."""
    for pod in batch:
        room = tuple(map(sub, room, size(pod)))
    for pod in left_out:
        room = tuple(map(add, room, size(pod)))
    return not any(all(map(le, size(pod), room)) for pod in left_out)
