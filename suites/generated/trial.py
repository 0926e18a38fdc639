"""What the scheduler did with one layout, beside what the rules predict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from harness.model.preemption import Site, allows, predict
from harness.model.reprieve import Resident
from harness.terminal import table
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
        sites = self.sites()
        if self.victims:
            return self.node is not None and allows(sites, PREEMPTOR, self.node, self.victims)
        roomy = [site.name for site in sites if site.fits]
        return self.node in roomy if roomy else self.node is None and not predict(sites, PREEMPTOR)

    def sites(self) -> list[Site]:
        layout = self.layout
        allowances = {name: allowed for name, _, allowed in layout.budgets()}
        return [
            Site(
                self.node_names[node],
                tuple(has - needs for has, needs in zip(layout.capacity(node), layout.demand, strict=True)),
                tuple(
                    Resident(
                        one.name,
                        one.priority,
                        datetime.fromisoformat(self.started[one.name]).timestamp(),
                        one.size,
                        one.budgets.intersection(allowances),
                    )
                    for one in layout.on(node)
                ),
                allowances,
            )
            for node in range(len(layout.spare))
        ]

    def describe(self) -> list[str]:
        sites = self.sites()
        expected = [_outcome(one.node, one.ids) for one in predict(sites, PREEMPTOR)]
        expected += [_outcome(site.name, ()) for site in sites if site.fits]
        rows = [("", "urgent", PREEMPTOR, self.layout.demand, "", "")]
        for site, free in zip(sites, self.layout.spare, strict=True):
            for one in sorted(site.residents, key=lambda one: one.importance):
                budgets = ", ".join(f"{name} allows {site.allowances[name]}" for name in sorted(one.budgets))
                rows.append(
                    (site.name, one.id, one.priority, one.takes, self.started[one.id][11:19], budgets)
                )
            if any(free):
                rows.append((site.name, "(free)", "", free, "", ""))
        return [
            f"expected  {', or '.join(expected) or _outcome(None, ())}",
            f"saw       {_outcome(self.node, self.victims)}",
            *table([("node", "pod", "priority", "size", "started", "budget"), *rows]),
        ]


def _outcome(node, victims):
    return (
        f"{' and '.join(sorted(victims)) or 'nobody'} preempted, urgent {f'on {node}' if node else 'waits'}"
    )
