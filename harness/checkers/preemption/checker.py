"""Collects the scheduler's victims, and looks for an allowed decision behind each."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from harness.checkers.budgets import Budgets
from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import Ledger, Timeline, objects
from harness.checkers.preemption.decision import Decision, account_for, is_marked, may_preempt
from harness.checkers.preemption.explain import broken_budgets, comparison
from harness.checkers.preemption.views import Past, Scene
from harness.findings import Finding
from harness.history import Record
from harness.history.preemptors import Preemptors
from harness.kube.objects import Json, name_of, uid_of
from harness.model.names import path_of
from harness.model.placement import Pod
from harness.model.reprieve import TooManyTies
from harness.model.versions import parse_version


@dataclass
class _Victim:
    timeline: Timeline[Pod]
    pod: Pod
    marked: Moment
    accounted_for: bool = False

    @property
    def node(self) -> str | None:
        """A pod can be preempted while its binding is still on the way."""
        binding = self.timeline.first(lambda pod: pod.node)
        return binding[1].node if binding else None


class _Breaks(Checker):
    """Fed by the checker of preemption, which alone knows what else the scheduler could have done."""

    name = Budgets.name
    promise = "a budget gives way to preemption only as the rules allow"
    case = "breaks"
    reads = ()

    def observe(self, record: Record, now: Moment) -> None:
        pass


class Preemption(Checker):
    name = "preemption"
    promise = "each set of victims, and its node, is one that the scheduler's rules allow"
    case = "preemptions"
    reads = ("Pod", "Node", "PodDisruptionBudget", "Event")
    can_do_without = ("Event",)

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        memory = 4 * self.lag  # a victim is judged one lag later, on views that are one lag older
        self._past = Past(objects(memory), Ledger(memory, Pod, key=uid_of), objects(memory))
        self._waiting: deque[_Victim] = deque()
        self._breaks = _Breaks(about, coverage)
        self._marked: set[str] = set()
        self._blame = Preemptors()
        self._decisions: deque[Decision] = deque()

    def observe(self, record: Record, now: Moment) -> None:
        while self._waiting and self._waiting[0].marked.at + self.lag < now.at:
            self._judge_next()
        opening = self.is_opening(record)
        if record.kind == "Pod":
            self._follow_pod(record, self._past.pods.apply(record, now, opening=opening), now)
        elif record.kind == "Node":
            self._past.nodes.apply(record, now, opening=opening)
        elif record.kind == "PodDisruptionBudget":
            self._past.budgets.apply(record, now, opening=opening)
        elif record.type != "deleted" and not opening:
            self._blame.see(record.body)

    def finish(self) -> None:
        while self._waiting:
            self._judge_next()

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        yield from (finding for finding in self._breaks.findings() if finding.remark)

    def _follow_pod(self, record: Record, timeline: Timeline[Pod], now: Moment) -> None:
        uid = uid_of(record.body)
        if uid not in self._marked and is_marked(record.body):
            self._marked.add(uid)
            if not self.is_opening(record):
                self._waiting.append(_Victim(timeline, Pod(record.body), now))
        if record.type == "deleted":
            self._marked.discard(uid)

    def _judge_next(self) -> None:
        victim = self._waiting[0]
        while self._decisions and self._decisions[0].scene.now.at < victim.marked.at - self.lag:
            self._decisions.popleft()
        if not victim.accounted_for:
            self._judge(victim)
        self._blame.pop(self._waiting.popleft().pod.uid, None)

    def _judge(self, victim: _Victim) -> None:
        node = victim.node
        suspects = self._suspects(victim)
        if node is None or not suspects:
            self._judge_without_preemptor(victim, node)
            return
        scenes, doubt = [], None
        version = parse_version(self.about.get("kubernetes"))
        for ghosts, suspect in product((False, True), suspects):
            scene = Scene(self._past, suspect, victim.marked, self.lag, ghosts=ghosts, version=version)
            scenes.append(scene)
            group = {member.pod.uid for member in self._group(victim, scene)}
            try:
                if decision := account_for(victim.pod, group, scene, node, self._earlier(scene, node)):
                    self._accept(decision)
                    return
                doubt = doubt or self._doubt(scene)
            except TooManyTies:
                doubt = "too many pods were tied or on the move to try every order"
        self._reject(victim, node, scenes[0], doubt)

    def _reject(self, victim: _Victim, node: str, scene: Scene, doubt: str | None) -> None:
        at = victim.marked.at
        group = self._group(victim, scene)
        for member in group:
            member.accounted_for = True
        earlier = {uid for one in self._earlier(scene, node) for uid in one.outcome.ids if scene.knows(uid)}
        lines = [
            f"the victims of {path_of(scene.preemptor.body)} are not ones that the rules allow",
            *comparison(scene, node, earlier | {member.pod.uid for member in group}),
        ]
        if doubt and all(may_preempt(scene.preemptor, member.pod) for member in group):
            self.inconclusive(at, *lines, f"this is not certain: {doubt}")
        else:
            self.failed(at, *lines)

    def _judge_without_preemptor(self, victim: _Victim, node: str | None) -> None:
        at, name = victim.marked.at, path_of(victim.pod.body)
        if node is None:
            self.inconclusive(at, f"{name} was preempted before it was bound, so its node is not known")
        elif self.about.get("scope") == "namespaces" or victim.pod.uid in self._blame:
            self.inconclusive(at, f"{name} was preempted by a pod that the history does not show waiting")
        else:
            self.failed(at, f"{name} was preempted on {node} while no pod of higher priority was waiting")

    def _suspects(self, victim: _Victim) -> list[Timeline[Pod]]:
        """The pods that may have caused this: those that events blame, then those aimed at the node."""
        blamed = self._blame.get(victim.pod.uid, ())
        suspects = []
        for timeline in self._past.pods:
            versions = timeline.possible(victim.marked, self.lag)
            if pod := next((one for one in versions if one and not one.node), None):
                aimed = timeline.first(lambda one: victim.node in (one.nominated, one.node))
                if pod.uid in blamed or (may_preempt(pod, victim.pod) and (aimed or not blamed)):
                    suspects.append((pod.uid not in blamed, not aimed, timeline))
        return [timeline for *_, timeline in sorted(suspects, key=lambda suspect: suspect[:2])]

    def _group(self, victim: _Victim, scene: Scene) -> list[_Victim]:
        """The victims on the same node that may be the same preemptor's, as far as events tell."""
        preemptor = scene.preemptor
        return [
            other
            for other in self._waiting
            if not other.accounted_for
            and other.node == victim.node
            and scene.knows(other.pod.uid)
            and (other is victim or preemptor.uid in self._blame.get(other.pod.uid, [preemptor.uid]))
        ]

    def _earlier(self, scene: Scene, node: str) -> list[Decision]:
        same = (one for one in self._decisions if one.scene.preemptor.uid == scene.preemptor.uid)
        return [one for one in same if one.site.name == node]

    def _accept(self, decision: Decision) -> None:
        self._decisions.append(decision)
        for victim in self._waiting:
            victim.accounted_for |= victim.pod.uid in decision.outcome.ids
        scene, site, outcome, stale = decision
        if lines := broken_budgets(decision):
            self._breaks.remark(scene.now.at, *lines)
        if stale:
            headline = (
                f"{path_of(scene.preemptor.body)} preempted on a view that the API did not show just then"
            )
            self.remark(scene.now.at, headline, *comparison(scene, site.name, outcome.ids))
        else:
            self.passed()

    def _doubt(self, scene: Scene) -> str | None:
        demand = scene.demand
        if demand.unmodelled:
            return f"{name_of(scene.preemptor.body)} uses {demand.unmodelled}"
        if demand.is_topological and not scene.is_settled:
            return "pods were on the move in the domains that its affinity or spread looks at"
        if self.about.get("scope") == "namespaces" and any("/" not in one for one in demand.resources[1:]):
            return "pods in other namespaces also take room, and are not recorded"
        return None
