"""No eviction overspends a disruption budget. Health is counted from the pods, not read from the status."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import NamedTuple

from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import Timeline, cuts, objects
from harness.history import Record
from harness.kube.objects import (
    Json,
    controller_of,
    dig,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    uid_of,
)
from harness.kube.pods import EVICTION, disruption_of, is_ready, phase_of
from harness.kube.selectors import selects
from harness.model.budgets import desired_healthy, expected_pods
from harness.model.names import path_of
from harness.terminal import table

_OWNERS = ("Deployment", "ReplicaSet", "StatefulSet", "ReplicationController")
_SHOWN = 30


class _Count(NamedTuple):
    """A budget's pods as its controller may have seen them, less those that have been evicted since."""

    selected: list[Json]
    healthy: int
    required: int | None  # None when the budget expects no pods, and so allows nothing

    @property
    def is_enough(self) -> bool:
        return self.required is not None and self.healthy >= self.required


class Budgets(Checker):
    name = "budgets"
    promise = "no eviction takes a budget's healthy pods below what it requires"
    case = "evictions under a budget"
    reads = ("Pod", "PodDisruptionBudget", *_OWNERS)
    can_do_without = _OWNERS

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._pods = objects(self.lag, by_uid=True)
        self._budgets = objects(self.lag)
        self._owners = objects(self.lag, by_uid=True)

    def observe(self, record: Record, now: Moment) -> None:
        ledger = {"Pod": self._pods, "PodDisruptionBudget": self._budgets}.get(record.kind, self._owners)
        timeline = ledger.apply(record, now, opening=self.is_opening(record))
        if record.kind == "Pod" and disruption_of(record.body) == EVICTION:
            before = timeline.as_of(now.position - 1)
            if before and disruption_of(before) != EVICTION and _spends(before):
                self._judge(before, now)

    def _judge(self, pod: Json, now: Moment) -> None:
        if "PodDisruptionBudget" in self.coverage.hidden:
            self.inconclusive(now.at, f"{path_of(pod)} was evicted")
        for timeline in self._budgets.within(namespace_of(pod)):
            budgets = self._in_force(timeline, pod, now)
            if not budgets:
                continue
            if any(count.is_enough for budget in budgets for count in self._tallies(budget, now)):
                self.passed()
            else:
                self.failed(now.at, *self._explain(pod, budgets[0], now))

    def _in_force(self, timeline: Timeline[Json], pod: Json, now: Moment) -> list[Json]:
        """The versions by which the request may have been judged; none if it may have met no budget."""
        for version in timeline.possible(now, self.lag):
            if version and name_of(pod) in (dig(version, "status", "disruptedPods") or ()):
                return [version]  # the API server booked this very eviction there
        versions = timeline.possible(now, self.in_flight)
        covering = [one for one in versions if one and selects(one["spec"].get("selector"), labels_of(pod))]
        return covering if len(covering) == len(versions) else []

    def _tallies(self, budget: Json, now: Moment) -> Iterator[_Count]:
        timelines = self._pods.within(namespace_of(budget))
        # Evictions are booked with a conflict check, so no lag excuses overlooking one.
        evicted = {uid_of(pod) for one in timelines if (pod := _evicted_while_healthy(one))}
        for cut in cuts(timelines, now, self.lag):
            pods = (timeline.as_of(cut) for timeline in timelines)
            selected = [
                pod for pod in pods if pod and selects(budget["spec"].get("selector"), labels_of(pod))
            ]
            healthy = sum(is_ready(pod) and uid_of(pod) not in evicted for pod in selected)
            expected = expected_pods(
                budget["spec"], len(selected), partial(self._replicas, budget, selected, now)
            )
            yield _Count(selected, healthy, desired_healthy(budget["spec"], expected) if expected else None)

    def _replicas(self, budget: Json, pods: Collection[Json], now: Moment) -> int:
        """The fewest replicas that the pods' owners may have asked for."""
        scales: dict[str, int] = {}
        for uid in {owner["uid"] for pod in pods if (owner := controller_of(pod))}:
            versions = self._versions_of(uid, budget, now)
            if versions and (above := controller_of(versions[0])) and above["kind"] == "Deployment":
                uid, versions = above["uid"], self._versions_of(above["uid"], budget, now)
            if not versions:  # an owner of a kind that is not recorded
                return int(dig(budget, "status", "expectedPods") or 0)
            scales[uid] = min(max(version["spec"].get("replicas", 1), 1) for version in versions)
        return sum(scales.values())

    def _versions_of(self, uid: str, budget: Json, now: Moment) -> list[Json]:
        return [one for one in self._owners.get(namespace_of(budget), uid).possible(now, self.lag) if one]

    def _explain(self, victim: Json, budget: Json, now: Moment) -> list[str]:
        count = next(self._tallies(budget, now))
        needs = (
            "expects no pods and allows nothing" if count.required is None else f"requires {count.required}"
        )
        rows = [(name_of(pod), _health(pod)) for pod in count.selected[:_SHOWN]]
        return [
            f"evicting {path_of(victim)} left {count.healthy} healthy; the budget {name_of(budget)} {needs}",
            *table([("pod", "state"), *rows]),
        ]


def _spends(pod: Json) -> bool:
    return is_ready(pod) and phase_of(pod) != "Pending"


def _evicted_while_healthy(timeline: Timeline[Json]) -> Json | None:
    found = timeline.first(lambda pod: disruption_of(pod) == EVICTION)
    return found[1] if found and _spends(found[1]) else None


def _health(pod: Json) -> str:
    if disruption_of(pod) == EVICTION:
        return "evicted"
    return "healthy" if is_ready(pod) else "terminating" if is_terminating(pod) else "not ready"
