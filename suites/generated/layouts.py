"""Random layouts of nodes, priorities, sizes and budgets, and the smaller layouts inside each."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

PREEMPTOR = 1000
_PRIORITIES = (-5, 10, 10, 10, 20, 20, 30, 50, PREEMPTOR)
_MOST_NODES = 4

Sizes = tuple[int, int]  # of two resources


@dataclass(frozen=True)
class Tenant:
    name: str
    node: int
    priority: int
    size: Sizes
    late: bool  # starts at least a second after those that are not
    budgets: frozenset[str]


@dataclass(frozen=True)
class Layout:
    seed: int
    spare: tuple[Sizes, ...]  # what each node has free
    tenants: tuple[Tenant, ...]
    allowances: tuple[tuple[str, int], ...]  # by budget; no budget allows more than it has pods
    demand: Sizes

    def on(self, node: int) -> list[Tenant]:
        return [tenant for tenant in self.tenants if tenant.node == node]

    def capacity(self, node: int) -> Sizes:
        first, second = map(sum, zip(self.spare[node], *(one.size for one in self.on(node)), strict=True))
        return first, second

    def budgets(self) -> Iterator[tuple[str, int, int]]:
        """Each budget that has pods: its name, how many it has, and how many of them may go."""
        for name, allowed in self.allowances:
            if pods := sum(name in tenant.budgets for tenant in self.tenants):
                yield name, pods, min(allowed, pods)


def generate(seed: int, workers: int) -> Layout:
    """Few distinct priorities and sizes, so that nodes often tie and the later rules get to decide."""
    chance = random.Random(seed)
    nodes = min(chance.choice((1, 2, 2, 3, 3, _MOST_NODES)), workers)
    priorities = chance.sample(_PRIORITIES, chance.randint(1, 4))
    budgets = "ab"[: chance.choice((0, 1, 1, 2))]
    second = chance.random() < 0.3

    def size(most: int) -> Sizes:
        return chance.randint(1, most), chance.randint(0, 2) * second

    tenants = tuple(
        Tenant(
            name=f"p{node}{index}",
            node=node,
            priority=chance.choice(priorities),
            size=size(3),
            late=chance.random() < 0.5,
            budgets=frozenset(budget for budget in budgets if chance.random() < 0.45),
        )
        for node in range(nodes)
        for index in range(chance.randint(2, 4))
    )
    spare = tuple((int(chance.random() < 0.15), int(chance.random() < 0.5)) for _ in range(nodes))
    allowances = tuple((budget, chance.choice((0, 0, 1, 1, 2))) for budget in budgets)
    return Layout(seed, spare, tenants, allowances, size(4))


def simpler(layout: Layout) -> Iterator[Layout]:
    """The layout with one thing less, the largest cuts first."""
    for node in range(len(layout.spare)):
        if layout.on(node) and len(layout.on(node)) < len(layout.tenants):
            spare = tuple((0, 0) if index == node else free for index, free in enumerate(layout.spare))
            yield replace(
                layout, spare=spare, tenants=tuple(one for one in layout.tenants if one.node != node)
            )
    for budget, _, _ in layout.budgets():
        yield replace(layout, allowances=tuple(one for one in layout.allowances if one[0] != budget))
    if layout.demand[1]:
        yield replace(layout, demand=(layout.demand[0], 0))
    for tenant in layout.tenants:
        yield replace(layout, tenants=tuple(one for one in layout.tenants if one != tenant))


def shrink(layout: Layout, first_failing: Callable[[Sequence[Layout]], Layout | None]) -> Layout:
    """Cut the layout down until no further cut keeps it failing."""
    while smaller := first_failing(list(simpler(layout))):
        layout = smaller
    return layout
