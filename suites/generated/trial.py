"""What the scheduler did with one layout, beside what the rules predict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

from harness import manifest, predict_preemption
from suites.failures import table
from suites.generated.layouts import PREEMPTOR, Layout


@dataclass(frozen=True)
class Trial:
    layout: Layout
    node_names: Sequence[str]
    started: Mapping[str, str]  # each tenant's start time
    node: str | None  # where the preemptor went
    victims: frozenset[str]

    @property
    def agrees(self) -> bool:
        allowed = [(node, self._unnamed(victims)) for node, victims in self.predicted()]
        return (self.node, self._unnamed(self.victims)) in allowed

    def predicted(self):
        return predict_preemption(*self.objects()) or [(None, frozenset())]

    def objects(self):
        """The preemptor, and the cluster as the layout describes it."""
        layout = self.layout
        nodes = [
            manifest(
                "v1", "Node", self.node_names[node], status={"allocatable": _amounts(layout.capacity(node))}
            )
            for node in range(len(layout.spare))
        ]
        pods = [
            _pod(one.name, one.priority, one.size, one.budgets, nodeName=self.node_names[one.node])
            | {"status": {"startTime": self.started[one.name]}}
            for one in layout.tenants
        ]
        budgets = [
            manifest(
                "policy/v1",
                "PodDisruptionBudget",
                name,
                spec={"selector": {"matchLabels": {name: "guarded"}}},
                status={"disruptionsAllowed": allowed},
            )
            for name, _, allowed in layout.budgets()
        ]
        return _pod("urgent", PREEMPTOR, layout.demand), [*nodes, *pods, *budgets]

    def describe(self) -> list[str]:
        allowances = {name: allowed for name, _, allowed in self.layout.budgets()}
        rows = [("", "urgent", PREEMPTOR, self.layout.demand, "", "")]
        for index, (node, free) in enumerate(zip(self.node_names, self.layout.spare, strict=False)):
            for one in sorted(self.layout.on(index), key=lambda one: (-one.priority, self.started[one.name])):
                budgets = ", ".join(f"{name} allows {allowances[name]}" for name in self._budgets_of(one))
                rows.append((node, one.name, one.priority, one.size, self.started[one.name][11:19], budgets))
            if any(free):
                rows.append((node, "(free)", "", free, "", ""))
        return [
            f"expected  {', or '.join(_outcome(*outcome) for outcome in self.predicted())}",
            f"saw       {_outcome(self.node, self.victims)}",
            *table([("node", "pod", "priority", "size", "started", "budget"), *rows]),
        ]

    def _unnamed(self, victims):
        """Of pods that differ only in what the scheduler does not look at, any will do."""
        return sorted(
            (
                one.node,
                one.priority,
                self.started[one.name],
                list(compress(one.size, self.layout.demand)),
                self._budgets_of(one),
            )
            for one in self.layout.tenants
            if one.name in victims
        )

    def _budgets_of(self, tenant):
        return [name for name, _, _ in self.layout.budgets() if name in tenant.budgets]


def _amounts(sizes):
    return dict(zip("xy", sizes, strict=True))


def _pod(name, priority, sizes, budgets=(), **spec):
    spec |= {"priority": priority, "containers": [{"resources": {"requests": _amounts(sizes)}}]}
    return manifest("v1", "Pod", name, labels=dict.fromkeys(budgets, "guarded"), spec=spec)


def _outcome(node, victims):
    return (
        f"{' and '.join(sorted(victims)) or 'nobody'} preempted, urgent {f'on {node}' if node else 'waits'}"
    )
