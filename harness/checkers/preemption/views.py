"""What the scheduler may have believed when it chose its victims.

It reads nodes, pods and budgets through three caches, each of which may lag. It is also ahead of the API
in one way: it counts the pods that it has placed or nominated before it writes that down.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import Ledger, Timeline, cuts
from harness.checkers.rules.placement import Demand, Pod, advises_scheduler
from harness.checkers.rules.preemption import Site
from harness.checkers.rules.reprieve import Effort
from harness.kube.objects import Json, dig, is_terminating, labels_of, name_of


class Past(NamedTuple):
    nodes: Ledger[Json]
    pods: Ledger[Pod]
    budgets: Ledger[Json]


@dataclass
class _Occupancy:
    """The pods that have to do with one node."""

    bound: dict[str, Timeline[Pod]] = field(default_factory=dict)
    certain: dict[str, tuple[Moment, Pod]] = field(default_factory=dict)  # bound by this very scheduler
    in_flight: dict[str, Pod] = field(default_factory=dict)  # perhaps placed or nominated already
    nominees: set[str] = field(default_factory=set)  # those of them whose nomination was on record


class Scene:
    """The cluster around one preemptor at the moment when its first victim was marked."""

    def __init__(self, past: Past, preemptor: Timeline[Pod], now: Moment, lag: float) -> None:
        self.now = now
        self._past = past
        self._lag = lag
        self._arrival, oldest = preemptor.oldest
        self.preemptor = preemptor.as_of(now.position) or oldest
        self._occupancy: defaultdict[str, _Occupancy] = defaultdict(_Occupancy)
        for timeline in past.pods:
            if timeline is not preemptor:
                self._place(timeline)
        self.nodes = {name_of(timeline.oldest[1]): timeline for timeline in past.nodes}
        nodes = [node for timeline in past.nodes if (node := timeline.as_of(now.position))]
        placed = [(node, pod) for node in nodes for pod in self._pods_on(name_of(node), now.position)]
        self.size = len(placed)
        self.demand = Demand(self.preemptor, nodes, placed)
        self.budgets = self._budgets_at(now.position)

    @property
    def is_settled(self) -> bool:
        """Whether every view agrees on which pods were where."""
        return all(
            not occupancy.in_flight
            and not any(is_terminating(pod.body) for pod in self._pods_on(name, self.now.position))
            and len({self._uids_on(name, cut) for cut in cuts(occupancy.bound.values(), self.now, self._lag)})
            == 1
            for name, occupancy in list(self._occupancy.items())
        )

    def pods_bound_to(self, node: str) -> dict[str, Timeline[Pod]]:
        return self._occupancy[node].bound

    def pod(self, node: str, uid: str) -> Pod:
        timeline = self._occupancy[node].bound.get(uid)
        if timeline is None:
            return self._occupancy[node].in_flight[uid]
        return timeline.as_of(self.now.position) or timeline.oldest[1]

    def as_recorded(self, budgets: Sequence[Json] | None = None) -> list[Site]:
        """The nodes that are open to the preemptor, as a scheduler with fresh caches finds them."""
        advice = [*filter(advises_scheduler, self.budgets)] if budgets is None else budgets
        sites = (
            self.demand.site(node, next(self._crowds(name, self.now.position)), advice)
            for name, timeline in self.nodes.items()
            if (node := timeline.as_of(self.now.position)) and self.demand.is_open(node)
        )
        return [site for site in sites if site]

    def views(self, name: str, effort: Effort) -> Iterator[Site | None]:
        """Each way in which the node may have looked, the recorded one first. None is a closed node."""
        seen: set[Hashable] = set()
        for node in self._node_versions(name):
            if node is None or not self.demand.is_open(node):
                yield None
                continue
            for pod_cut in cuts(self._occupancy[name].bound.values(), self.now, self._lag):
                for pods in self._crowds(name, pod_cut):
                    for budgets in self._budget_versions():
                        effort.spend(len(pods) + 1)
                        site = self.demand.site(node, pods, budgets)
                        likeness = site and (site, tuple(site.allowances.items()))
                        if likeness not in seen:
                            seen.add(likeness)
                            yield site

    def _place(self, timeline: Timeline[Pod]) -> None:
        born, first = timeline.oldest
        if born.position > self.now.position:
            return
        if binding := timeline.first(lambda pod: pod.node):
            moment, pod = binding
            occupancy = self._occupancy[str(pod.node)]
            occupancy.bound[pod.uid] = timeline
            if first.node is None and moment.position < self._arrival.position:
                occupancy.certain[pod.uid] = binding
            elif first.node is None and self.now.at - self._lag <= moment.at <= self.now.at + self._lag:
                occupancy.in_flight[pod.uid] = pod
        if first.node is None and first.priority >= self.preemptor.priority:
            soon = Moment(timeline.versions[-1][0].position, self.now.at)
            for moment, version in timeline.recent(soon, self._lag):
                if (
                    version
                    and version.nominated
                    and not version.node
                    and moment.at <= self.now.at + self._lag
                ):
                    self._occupancy[version.nominated].in_flight.setdefault(version.uid, version)
            current = timeline.as_of(self.now.position)
            if current and current.nominated and not current.node:
                self._occupancy[current.nominated].nominees.add(current.uid)

    def _pods_on(self, name: str, cut: int) -> list[Pod]:
        occupancy = self._occupancy[name]
        pods = []
        for uid, timeline in occupancy.bound.items():
            certain = occupancy.certain.get(uid)
            pod = timeline.as_of(max(cut, certain[0].position) if certain else cut)
            if pod and pod.node and not pod.finished:
                pods.append(pod)
        return pods

    def _uids_on(self, name: str, cut: int) -> frozenset[str]:
        return frozenset(pod.uid for pod in self._pods_on(name, cut))

    def _crowds(self, name: str, cut: int) -> Iterator[list[Pod]]:
        """The bound pods, with each choice of those in flight: first the nominees on record."""
        occupancy = self._occupancy[name]
        bound = self._pods_on(name, cut)
        present = {pod.uid for pod in bound}
        optional = [pod for uid, pod in occupancy.in_flight.items() if uid not in present]
        yield bound + [pod for pod in optional if pod.uid in occupancy.nominees]
        alike: defaultdict[Hashable, list[Pod]] = defaultdict(list)
        for pod in optional:
            safe = pod.priority >= self.preemptor.priority  # such a pod matters only for the room it takes
            alike[(*pod.requests.items(), *labels_of(pod.body).items()) if safe else pod.uid].append(pod)
        for counts in product(*(range(len(group), -1, -1) for group in alike.values())) if alike else ():
            yield bound + [
                pod for group, count in zip(alike.values(), counts, strict=True) for pod in group[:count]
            ]

    def _node_versions(self, name: str) -> Iterator[Json | None]:
        """Newest first, and no further back than a version to which the scheduler has bound a pod."""
        earlier: list[object] = []
        for moment, node in self.nodes.get(name, Timeline()).recent(self.now, self._lag):
            offered = dig(node, "status", "allocatable") or {}
            for bound_at, pod in self._occupancy[name].certain.values():
                if (
                    earlier
                    and moment.position < bound_at.position
                    and not pod.requests.keys() <= offered.keys()
                ):
                    return
            essence = node and (labels_of(node), node.get("spec"), offered)
            if essence not in earlier:
                earlier.append(essence)
                yield node

    def _budget_versions(self) -> Iterator[list[Json]]:
        for cut in cuts([*self._past.budgets], self.now, self._lag):
            yield [*filter(advises_scheduler, self._budgets_at(cut))]

    def _budgets_at(self, cut: int) -> list[Json]:
        return [budget for timeline in self._past.budgets if (budget := timeline.as_of(cut))]
