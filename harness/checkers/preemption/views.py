"""What the scheduler may have believed when it chose its victims.

It reads nodes, pods and budgets through three caches, each of which may lag. It is also ahead of the API
in one way: it counts the pods that it has placed or nominated before it writes that down.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import EVER, Ledger, Timeline, cuts
from harness.checkers.preemption.occupancy import Occupancy
from harness.kube.objects import Json, dig, is_terminating, labels_of, name_of, uid_of
from harness.kube.pods import preemption_nominee
from harness.kube.quantity import parse_quantity
from harness.model.placement import Demand, Pod, advises_scheduler, covers
from harness.model.preemption import Site
from harness.model.reprieve import Effort
from harness.model.versions import Rule, Version, holds

_RACING = 0.35  # of the lag: a change this shortly before the preemptor's creation raced with it


class Past(NamedTuple):
    nodes: Ledger[Json]
    pods: Ledger[Pod]
    budgets: Ledger[Json]


class Scene:
    """The cluster around one preemptor at the moment when its first victim was marked."""

    def __init__(
        self,
        past: Past,
        preemptor: Timeline[Pod],
        now: Moment,
        lag: float,
        *,
        ghosts: bool,
        any_lag: bool,
        version: Version,
    ) -> None:
        """`ghosts` are pods that were deleted unbound, which the scheduler may have placed anywhere first.

        Without `any_lag`, it may have missed only changes that raced with the preemptor, and no whole budget.
        """
        self.now = now
        self._version = version
        self._ghosts = ghosts
        self._lag = lag
        self._arrival, oldest = preemptor.oldest
        self._any_lag = any_lag
        self._reach = lag if any_lag else min(lag, max(now.at - self._arrival.at, 0) + _RACING * lag)
        self.preemptor = preemptor.as_of(now.position) or oldest
        binding = preemptor.first(lambda pod: pod.node)
        self.bound_at = binding[0] if binding else None
        self.bound_to = binding[1].node if binding else None
        self.nodes = {name_of(timeline.oldest[1]): timeline for timeline in past.nodes}
        self.budgets = [budget for timeline in past.budgets if (budget := timeline.as_of(now.position))]
        self._budgets = list(past.budgets)
        self._occupancy: defaultdict[str, Occupancy] = defaultdict(Occupancy)
        self._advisers: dict[str, list[Timeline[Json]]] = {}
        self._everyone: dict[str, Timeline[Pod]] = {}
        for timeline in past.pods:
            if timeline is not preemptor and timeline.oldest[0].position <= now.position:
                self._place(timeline)
        nodes = {name: node for name, one in self.nodes.items() if (node := one.as_of(now.position))}
        placed = [
            (node, pod)
            for name, node in nodes.items()
            for pod in self._occupancy[name].bound(name, now.position)
        ]
        self.size = len(placed)
        self.demand = Demand(self.preemptor, list(nodes.values()), placed, version)

    @property
    def is_settled(self) -> bool:
        """Whether every view agrees on which pods were where."""
        for name, occupancy in self._occupancy.items():
            crowds = [
                occupancy.bound(name, cut) for cut in cuts(occupancy.timelines.values(), self.now, self._lag)
            ]
            moved = len({frozenset(pod.uid for pod in crowd) for crowd in crowds}) > 1
            if moved or occupancy.in_flight or any(is_terminating(pod.body) for pod in crowds[0]):
                return False
        return True

    def timelines_on(self, node: str) -> dict[str, Timeline[Pod]]:
        return self._occupancy[node].timelines

    def knows(self, uid: str) -> bool:
        return uid in self._everyone

    def pod(self, uid: str) -> Pod:
        timeline = self._everyone[uid]
        return timeline.as_of(self.now.position) or timeline.oldest[1]

    def as_recorded(self, budgets: Sequence[Json] | None = None) -> list[Site]:
        """The nodes that are open to the preemptor, as a scheduler with fresh caches finds them."""
        advice = [*filter(self._advises, self.budgets)] if budgets is None else budgets
        cut, priority = self.now.position, self.preemptor.priority
        sites = (
            self.demand.site(node, next(self._occupancy[name].crowds(name, cut, priority)), advice)
            for name, timeline in self.nodes.items()
            if (node := timeline.as_of(cut)) and self.demand.is_open(node)
        )
        return [site for site in sites if site]

    def views(self, name: str, effort: Effort) -> Iterator[Site | None]:
        """Each way in which the node may have looked, the recorded one first. None is a closed node."""
        for node in self._node_versions(name):
            if node is None or not self.demand.is_open(node):
                yield None
                continue
            self._drop_bystanders(name)
            for pods in self._crowds(name, effort):
                for budgets in self._budget_versions(name):
                    effort.spend(len(pods) + 1)
                    yield self.demand.site(node, pods, budgets)

    def _advises(self, budget: Json) -> bool:
        return advises_scheduler(budget, self._version)

    def _is_near(self, moment: Moment) -> bool:
        return abs(moment.at - self.now.at) <= self._lag

    def _place(self, timeline: Timeline[Pod]) -> None:
        _, first = timeline.oldest
        self._everyone[first.uid] = timeline
        if binding := timeline.first(lambda pod: pod.node):
            moment, pod = binding
            occupancy = self._occupancy[str(pod.node)]
            occupancy.timelines[pod.uid] = timeline
            if first.node is None and moment.position < self._arrival.position:
                occupancy.certain[pod.uid] = binding
            elif first.node is None and self._is_near(moment):
                occupancy.expect(timeline, pod)
        elif self._ghosts and timeline.latest is None and self._is_near(timeline.versions[-1][0]):
            for name in self.nodes:
                self._occupancy[name].expect(timeline, first)
                self._occupancy[name].ghosts.add(first.uid)
        outranks = first.priority >= self.preemptor.priority
        if first.node is None and (outranks or holds(Rule.NOMINATED_WHILE_BINDING, self._version)):
            self._place_nominee(timeline, outranks=outranks)

    def _place_nominee(self, timeline: Timeline[Pod], *, outranks: bool) -> None:
        """A lower pod's nomination holds no room, unless the pod has been placed and is being bound."""
        current = timeline.as_of(self.now.position)
        later = (pod for moment, pod in timeline.versions if self._is_near(moment))
        for pod in (*timeline.possible(self.now, self._lag), *later):
            if pod and pod.nominated and not pod.node and (outranks or not preemption_nominee(pod.body)):
                self._occupancy[pod.nominated].expect(timeline, pod)
                if pod is current:
                    self._occupancy[pod.nominated].nominees.add(pod.uid)

    def _drop_bystanders(self, name: str) -> None:
        """Pods and budgets that cannot bear on the outcome would only multiply the views."""
        if name in self._advisers:
            return
        occupancy = self._occupancy[name]
        most_pods = dig(self.nodes[name].as_of(self.now.position), "status", "allocatable", "pods") or 0
        all_matter = self.demand.is_topological or len(occupancy.timelines) >= parse_quantity(most_pods)
        rivals = occupancy.having(lambda pod: all_matter or self.demand.competes_with(pod))
        advisers = self._advisers[name] = [
            one for one in self._budgets if any(_ever_covers(one, pod) for pod in rivals)
        ]
        fellows = occupancy.having(lambda pod: any(_ever_covers(one, pod) for one in advisers))
        occupancy.keep_only(rivals + fellows)

    def _crowds(self, name: str, effort: Effort) -> Iterator[list[Pod]]:
        occupancy = self._occupancy[name]
        seen: set[Hashable] = set()
        for cut in cuts(occupancy.timelines.values(), self.now, self._reach):
            for pods in occupancy.crowds(name, cut, self.preemptor.priority):
                effort.spend()
                if (essence := frozenset(pod.essence for pod in pods)) not in seen:
                    seen.add(essence)
                    yield pods

    def _budget_versions(self, name: str) -> Iterator[list[Json]]:
        previous = None
        for cut in cuts(self._advisers[name], self.now, self._reach):
            versions = (
                timeline.as_of(max(cut, self._known_from(timeline))) for timeline in self._advisers[name]
            )
            budgets = [budget for budget in versions if budget and self._advises(budget)]
            if (essence := [*map(_essence_of_budget, budgets)]) != previous:
                previous = essence
                yield budgets

    def _known_from(self, budget: Timeline[Json]) -> int:
        """The position of its first count, if that came before the preemptor did."""
        counted = budget.first(lambda one: dig(one, "status", "observedGeneration"))
        known = counted and not self._any_lag and counted[0].position < self._arrival.position
        return counted[0].position if counted and known else EVER.position

    def _node_versions(self, name: str) -> Iterator[Json | None]:
        """Newest first, and no further back than a version to which the scheduler has bound a pod."""
        earlier: list[object] = []
        for moment, node in self.nodes.get(name, Timeline()).recent(self.now, self._reach):
            offered = dig(node, "status", "allocatable") or {}
            bound_since = (pod for at, pod in self._occupancy[name].certain.values() if at > moment)
            if earlier and any(not pod.requests.keys() <= offered.keys() for pod in bound_since):
                return
            essence = node and (labels_of(node), node.get("spec"), [*map(offered.get, self.demand.resources)])
            if essence not in earlier:
                earlier.append(essence)
                yield node


def _ever_covers(budget: Timeline[Json], pod: Pod) -> bool:
    return budget.first(lambda version: covers(version, pod.body)) is not None


def _essence_of_budget(budget: Json) -> tuple[object, ...]:
    status = budget.get("status") or {}
    return (
        uid_of(budget),
        budget["spec"].get("selector"),
        status.get("disruptionsAllowed"),
        status.get("disruptedPods"),
    )
