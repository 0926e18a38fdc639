"""Collects granted evictions, from the pods and from our own notes, and finds the budgets that each met."""

from collections import deque
from contextlib import suppress
from typing import NamedTuple

from harness.checkers.budgets.health import Census, UnrecordedOwner, covers, is_evicted
from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import EVER, Timeline, objects
from harness.history import Record
from harness.kube.objects import Json, dig, is_terminating, name_of, namespace_of, uid_of
from harness.kube.pods import is_finished, is_ready, node_of, phase_of
from harness.model.names import path_of

_OWNERS = ("Deployment", "ReplicaSet", "StatefulSet", "ReplicationController")


class _Met(NamedTuple):
    """A budget over an evicted pod."""

    versions: list[Json]  # by which the request may have been judged, the newest first
    booked: bool  # the API server took this eviction from its allowance
    certain: bool  # the request cannot have missed it
    lag: float  # how long before the eviction shows its controller may have counted


class Budgets(Checker):
    name = "budgets"
    promise = "no eviction takes a budget's healthy pods below what it requires"
    case = "evictions under a budget"
    reads = ("Pod", "PodDisruptionBudget", *_OWNERS, "eviction", "step")
    can_do_without = _OWNERS

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._memory = 3 * self.lag  # a note is judged one lag later, on views that are one lag older
        self._census = Census(objects(self._memory, by_uid=True), objects(self._memory, by_uid=True))
        self._budgets = objects(self._memory)
        self._notes: deque[tuple[Moment, Json]] = deque()  # of grants that the pod may be about to show
        self._answered: dict[str, Moment] = {}  # the latest answer about each pod of those notes
        self._requests: deque[tuple[Moment, str]] = deque()  # the steps in which we asked

    def observe(self, record: Record, now: Moment) -> None:
        while self._notes and self._notes[0][0].at + self.lag < now.at:
            self._judge_note(*self._notes.popleft())
        while self._requests and self._requests[0][0].at < now.at - self._memory:
            self._requests.popleft()
        body, opening = record.body, self.is_opening(record)
        if record.kind == "step":
            if body["title"].startswith(("evict ", "drain ")):
                self._requests.append((now, body["title"]))
        elif record.kind == "eviction":
            granted = 200 <= body["status"] < 300
            if granted:
                self._notes.append((now, body))
            if granted or body["pod"] in self._answered:
                self._answered[body["pod"]] = now
        elif record.kind == "Pod":
            before = self._census.pods.apply(record, now, opening=opening).as_of(now.position - 1)
            if is_evicted(body) and before and not is_evicted(before):
                self._judge(before, now)
        else:
            ledger = self._budgets if record.kind == "PodDisruptionBudget" else self._census.owners
            ledger.apply(record, now, opening=opening)

    def finish(self) -> None:
        while self._notes:
            self._judge_note(*self._notes.popleft())

    def _judge_note(self, noted: Moment, note: Json) -> None:
        timeline = self._census.pods.get(note["namespace"], note["pod"])
        asked_again = self._answered.pop(note["pod"], noted) > noted
        if marked := timeline.first(is_evicted):
            if asked_again and marked[0] > noted and (pod := timeline.as_of(noted.position)):
                self._judge_first_grant(pod, noted)
            return
        if (pod := timeline.last) is None:
            self.inconclusive(noted.at, f"{note['name']} was evicted, and the history does not show it")
            return
        left = timeline.departure(is_terminating) or noted
        if left.position > self._asked(pod, noted).position:
            self._judge(timeline.as_of(left.position - 1) or pod, left)

    def _judge_first_grant(self, pod: Json, noted: Moment) -> None:
        """The pod's mark may be that of a later request, and then it does not vouch for this one."""
        if not _is_protected(pod):
            return
        budgets = (timeline.as_of(noted.position) for timeline in self._budgets.within(namespace_of(pod)))
        met = [budget for budget in budgets if budget and covers(budget, pod)]
        if len(met) == 1 and not is_ready(pod) and _always_allows(met[0]):
            return
        with suppress(UnrecordedOwner):  # which the mark has reported
            if len(met) > 1 or not all(next(self._census.views(one, pod, noted, 0)).is_enough for one in met):
                self.inconclusive(
                    noted.at,
                    f"the eviction of {path_of(pod)} was granted while its budget did not allow it",
                    "this is not certain: the pod shows it only later, and it was asked for again",
                )

    def _asked(self, pod: Json, now: Moment) -> Moment:
        """A moment before the request was sent, if it was one of ours."""
        titles = (f"evict {name_of(pod)}", f"drain {node_of(pod)}")
        return max((at for at, title in self._requests if title in titles and at < now), default=EVER)

    def _judge(self, pod: Json, now: Moment) -> None:
        if not _is_protected(pod):
            return
        if "PodDisruptionBudget" in self.coverage.hidden:
            self.inconclusive(now.at, f"{path_of(pod)} was evicted")
        met = [one for each in self._budgets.within(namespace_of(pod)) if (one := self._met(each, pod, now))]
        if len(met) > 1:
            names = " and ".join(sorted(name_of(one.versions[0]) for one in met))
            headline = f"{path_of(pod)} was evicted under {names}; the API must refuse a pod with several"
            self._blame(now, [headline], certain=sum(one.certain for one in met) > 1)
        elif met:
            try:
                self._judge_under(met[0], pod, now)
            except UnrecordedOwner as error:
                self.inconclusive(now.at, f"{path_of(pod)} was evicted under a budget, and {error}")

    def _met(self, timeline: Timeline[Json], pod: Json, now: Moment) -> _Met | None:
        """The API server lists budgets afresh, so only a request that was under way can miss one."""
        recent = [one for one in timeline.possible(now, self.lag) if one and covers(one, pod)]
        if booked := [one for one in recent if name_of(pod) in (dig(one, "status", "disruptedPods") or ())]:
            booking = timeline.first(lambda one: one is booked[-1])
            writing = min(max(now.at - booking[0].at, 0), self.lag) if booking else 0
            return _Met(booked, booked=True, certain=True, lag=self.lag + writing)
        if not covers(timeline.as_of(now.position), pod):
            return None
        asked = self._asked(pod, now)
        selves = self._census.pods.get(namespace_of(pod), uid_of(pod)).possible(
            now, self.in_flight, since=asked
        )
        versions = timeline.possible(now, self.in_flight, since=asked)
        certain = all(covers(version, one) for version in versions for one in selves if one)
        return _Met(recent, booked=False, certain=certain, lag=self.lag)

    def _judge_under(self, met: _Met, pod: Json, now: Moment) -> None:
        budget = met.versions[0]
        if not is_ready(pod) and any(map(_always_allows, met.versions)):
            return self.passed()
        # The status can only narrow: the controller's lag explains nothing that its own figures forbade.
        followed_status = met.booked or (not is_ready(pod) and any(map(_claims_health, met.versions)))
        recorded = next(self._census.views(budget, pod, now, 0))
        if recorded.is_enough and followed_status:
            return self.passed()
        if recorded.is_enough:
            unbooked = f"{path_of(pod)} was evicted, and nothing was taken from the budget {name_of(budget)}"
            return self.inconclusive(now.at, unbooked)
        lines = recorded.explain(pod, budget)
        views = (view for one in met.versions for view in self._census.views(one, pod, now, met.lag))
        if followed_status and any(view.is_enough for view in views):
            return self.excused(
                now.at, *lines, "its controller had not yet counted a change of a moment before"
            )
        return self._blame(now, lines, certain=met.certain)

    def _blame(self, now: Moment, lines: list[str], *, certain: bool) -> None:
        if certain:
            self.failed(now.at, *lines)
        else:
            self.inconclusive(now.at, *lines, "this is not certain: the request may be older than the budget")


def _is_protected(pod: Json) -> bool:
    return not (phase_of(pod) == "Pending" or is_finished(pod) or is_terminating(pod))


def _always_allows(budget: Json) -> bool:
    return bool(budget["spec"].get("unhealthyPodEvictionPolicy") == "AlwaysAllow")


def _claims_health(budget: Json) -> bool:
    status = budget.get("status") or {}
    return bool(status.get("currentHealthy", 0) >= status.get("desiredHealthy", 0) > 0)
