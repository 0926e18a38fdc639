"""How many of a budget's pods an eviction left healthy, and how many the budget required."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import Ledger, Timeline, cuts
from harness.kube.objects import Json, controller_of, is_terminating, labels_of, name_of, namespace_of, uid_of
from harness.kube.pods import EVICTION, disruption_of, is_ready
from harness.kube.selectors import selects
from harness.model.budgets import desired_healthy, expected_pods
from harness.model.names import path_of
from harness.terminal import table

_SHOWN = 30


class UnrecordedOwner(Exception):
    """The replicas that the budget is measured against are not in the history."""


class Health(NamedTuple):
    """A budget's pods as its controller may have seen them, less those that have been evicted since."""

    selected: list[Json]
    healthy: int
    required: int | None  # None when the budget expects no pods, and so allows nothing

    @property
    def is_enough(self) -> bool:
        return self.required is not None and self.healthy >= self.required

    def explain(self, victim: Json, budget: Json) -> list[str]:
        needs = "expects no pods and allows nothing" if self.required is None else f"requires {self.required}"
        rows = [(name_of(pod), _state(pod, victim)) for pod in self.selected[:_SHOWN]]
        return [
            f"evicting {path_of(victim)} left {self.healthy} healthy; the budget {name_of(budget)} {needs}",
            *table([("pod", "state"), *rows]),
        ]


class Census(NamedTuple):
    pods: Ledger[Json]
    owners: Ledger[Json]

    def views(self, budget: Json, victim: Json, now: Moment, lag: float) -> Iterator[Health]:
        """Each count that a cache may have given. With no lag there is one: the recorded one."""
        timelines = self.pods.within(namespace_of(budget))
        # Evictions are booked with a conflict check, so no lag excuses overlooking one.
        evicted = {uid_of(pod) for one in timelines if (pod := _evicted_while_healthy(one, now))}
        if is_ready(victim):
            evicted.add(uid_of(victim))
        for cut in cuts(timelines, now, lag) if lag else [now.position]:
            pods = (timeline.as_of(cut) for timeline in timelines)
            yield self._health(
                budget, [pod for pod in pods if pod and covers(budget, pod)], evicted, now, lag
            )

    def _health(self, budget: Json, pods: list[Json], evicted: set[str], now: Moment, lag: float) -> Health:
        healthy = sum(is_ready(pod) and uid_of(pod) not in evicted for pod in pods)
        expected = expected_pods(budget["spec"], len(pods), lambda: self._replicas(pods, now, lag))
        return Health(pods, healthy, desired_healthy(budget["spec"], expected) if expected else None)

    def _replicas(self, pods: Collection[Json], now: Moment, lag: float) -> int:
        """The fewest replicas that the pods' owners may have asked for."""
        scales: dict[str, int] = {}
        owners = {owner["uid"]: (owner, namespace_of(pod)) for pod in pods if (owner := controller_of(pod))}
        for owner, namespace in owners.values():
            versions = self._versions_of(owner, namespace, now, lag)
            if (above := controller_of(versions[0])) and above["kind"] == "Deployment":
                versions = self._versions_of(above, namespace, now, lag)
            scales[uid_of(versions[0])] = min(max(one["spec"].get("replicas", 1), 1) for one in versions)
        return sum(scales.values())

    def _versions_of(self, owner: Json, namespace: str | None, now: Moment, lag: float) -> list[Json]:
        timeline = self.owners.get(namespace, owner["uid"])
        versions = timeline.possible(now, lag) if lag else [timeline.as_of(now.position) or timeline.last]
        if not any(versions):
            raise UnrecordedOwner(f"the {owner['kind']} {owner['name']} is not in the history")
        return [one for one in versions if one]


def covers(budget: Json | None, pod: Json) -> bool:
    return budget is not None and selects(budget["spec"].get("selector"), labels_of(pod))


def is_evicted(pod: Json) -> bool:
    return disruption_of(pod) == EVICTION


def _evicted_while_healthy(timeline: Timeline[Json], now: Moment) -> Json | None:
    found = timeline.first(is_evicted)
    return found[1] if found and found[0].position <= now.position and is_ready(found[1]) else None


def _state(pod: Json, victim: Json) -> str:
    if is_evicted(pod) or uid_of(pod) == uid_of(victim):
        return "evicted"
    return "healthy" if is_ready(pod) else "terminating" if is_terminating(pod) else "not ready"
