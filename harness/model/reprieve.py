"""The scheduler's walk over one node's pods, in every order that their ties allow.

Pods that differ in nothing but their name are twins. Results that differ only by swapping twins come once.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import add, le, sub

Amounts = tuple[int, ...]

_STEPS = 100_000


class TooManyTies(Exception):
    """Ties allow more outcomes than can be tried."""


class Effort:
    """A bound on the search, so that no history takes long to judge."""

    def __init__(self, extra_steps: int = 0) -> None:
        self._left = _STEPS + extra_steps

    def spend(self, steps: int = 1) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooManyTies


@dataclass(frozen=True)
class Resident:
    """A pod that holds capacity on a node."""

    id: str
    priority: int
    started: float  # infinite while the pod has no start time, which the scheduler reads as "now"
    takes: Amounts
    budgets: frozenset[str] = frozenset()

    @property
    def importance(self) -> tuple[int, float]:
        """Sorts the pod that the scheduler most wants to keep first."""
        return -self.priority, self.started


def without(capacity: Amounts, pods: Iterable[Resident]) -> Amounts:
    for pod in pods:
        capacity = tuple(map(sub, capacity, pod.takes))
    return capacity


def ties(pods: Sequence[Resident]) -> list[list[Resident]]:
    return [list(tied) for _, tied in groupby(pods, key=lambda pod: pod.importance)]


@dataclass
class Reprieve:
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

    def victim_sets(
        self, batches: Sequence[list[Resident]], capacity: Amounts
    ) -> Iterator[tuple[Resident, ...]]:
        """Put the batches back in turn. Within a batch the order is free, so any full packing may stay."""
        if not batches:
            yield ()
            return
        batch = batches[0]
        if min(without(capacity, batch)) >= 0:
            choices: Iterable[tuple[Resident, ...]] = [] if any(p.id in self.must_go for p in batch) else [()]
        else:
            choices = self._left_out(self._twins(batch), capacity, _takes, self._may_stay)
        for victims in choices:
            if _none_fits(victims, batch, capacity, _takes):
                gone = {pod.id for pod in victims}
                for later in self.victim_sets(
                    batches[1:], without(capacity, (p for p in batch if p.id not in gone))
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
        capacity: Amounts,
        size: Callable[[Resident], Amounts],
        counts: Callable[[Sequence[Resident]], range],
    ) -> Iterator[tuple[Resident, ...]]:
        """For each choice of pods that fits the capacity, the pods that were not chosen."""
        self.effort.spend()
        if not classes:
            yield ()
            return
        twins = classes[0]
        for count in reversed(counts(twins)):
            left = tuple(free - count * each for free, each in zip(capacity, size(twins[0]), strict=True))
            if min(left) >= 0:
                for others in self._left_out(classes[1:], left, size, counts):
                    yield (*twins[count:], *others)


def _takes(pod: Resident) -> Amounts:
    return pod.takes


def _none_fits(
    left_out: Sequence[Resident],
    batch: Sequence[Resident],
    capacity: Amounts,
    size: Callable[[Resident], Amounts],
) -> bool:
    """Whether the rest of the batch leaves too little capacity for any pod that was left out."""
    for pod in batch:
        capacity = tuple(map(sub, capacity, size(pod)))
    for pod in left_out:
        capacity = tuple(map(add, capacity, size(pod)))
    return not any(all(map(le, size(pod), capacity)) for pod in left_out)
