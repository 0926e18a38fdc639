"""Looks for an allowed decision behind each of the scheduler's victims."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from harness.checkers.budgets import Budgets
from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import Timeline
from harness.checkers.preemption.decision import Decision, account_for, is_leaving, may_preempt
from harness.checkers.preemption.explain import broken_budgets, comparison
from harness.checkers.preemption.victims import Victim, VictimChecker
from harness.checkers.preemption.views import Scene
from harness.findings import Finding
from harness.history import Record
from harness.kube.objects import Json, condition_of, name_of
from harness.model.names import path_of
from harness.model.placement import Pod
from harness.model.reprieve import TooManyTies
from harness.model.versions import Rule, holds


class _Breaks(Checker):
    """Fed by the checker of preemption, which alone knows what else the scheduler could have done."""

    name = Budgets.name
    promise = "a budget gives way to preemption only as the rules allow"
    case = "breaks"
    reads = ()

    def observe(self, record: Record, now: Moment) -> None:
        pass


class Preemption(VictimChecker):
    name = "preemption"
    promise = "each set of victims, and its node, is one that the scheduler's rules allow"
    case = "preemptions"

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._breaks = _Breaks(about, coverage)
        self._decisions: deque[Decision] = deque()

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        yield from (finding for finding in self._breaks.findings() if finding.remark)

    def _judge_claim(self, heard: Moment, victim: Timeline[Pod], claimant: str) -> None:
        """A second preemptor may choose a pod that is leaving already. Only an event tells of that."""
        preemptor = next((one for one in self._past.pods if one.oldest[1].uid == claimant), None)
        if preemptor is None or (pod := victim.last) is None or not pod.node:
            return self.inconclusive(
                heard.at, f"the pod {claimant} claimed a victim; one of them is not on record"
            )
        if not may_preempt(preemptor.oldest[1], pod):
            return None  # it has failed for that
        nominations = (at for at, one in preemptor.versions if one and one.nominated == pod.node)
        at = next((one for one in nominations if heard.at - self.lag <= one.at and one < heard), heard)
        for ghosts in (False, True):
            scene = Scene(
                self._past, preemptor, at, self.lag, ghosts=ghosts, any_lag=False, version=self._version
            )
            with suppress(TooManyTies):
                if decision := account_for(pod, {pod.uid}, scene, pod.node, ()):
                    return self._pass(decision)
        headline = (
            f"{path_of(scene.preemptor.body)} chose a victim that was leaving, and not as the rules allow"
        )
        doubt = "this is not certain: only an event tells when it chose"
        return self.inconclusive(at.at, headline, *comparison(scene, pod.node, {pod.uid}), doubt)

    def _judge(self, victim: Victim) -> None:
        while self._decisions and self._decisions[0].scene.now.at < victim.marked.at - self.lag:
            self._decisions.popleft()
        node = victim.node
        named, others = self._suspects(victim)
        if node is None or not (named or others):
            self._judge_without_preemptor(victim, node)
            return
        scenes, doubt = [], None
        # What has evidence comes first. The rest can only save a preemption from failing.
        attempts = [
            *((one, ghosts, False, None) for ghosts, one in product((False, True), named)),
            *((one, True, True, "only a long lag explains it, and nothing shows one") for one in named),
            *((one, True, True, "only a preemptor that nothing names explains it") for one in others),
        ]
        for suspect, ghosts, any_lag, unsupported in attempts:
            scene = Scene(
                self._past,
                suspect,
                victim.marked,
                self.lag,
                ghosts=ghosts,
                any_lag=any_lag,
                version=self._version,
            )
            scenes.append(scene)
            group = {member.pod.uid for member in self._group(victim, scene)}
            try:
                decision = account_for(victim.pod, group, scene, node, self._earlier(scene, node))
            except TooManyTies:
                doubt = "too many pods were tied or on the move to try every order"
                continue
            if decision and not unsupported:
                self._accept(decision, suspect)
                return
            doubt = doubt or self._doubt(scene, node)
            if decision:
                doubt = unsupported
                break
        self._reject(victim, node, scenes[0], doubt)

    def _reject(self, victim: Victim, node: str, scene: Scene, doubt: str | None) -> None:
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

    def _judge_without_preemptor(self, victim: Victim, node: str | None) -> None:
        at, name = victim.marked.at, path_of(victim.pod.body)
        if node is None:
            self.inconclusive(at, f"{name} was preempted before it was bound, so its node is not known")
        elif holds(Rule.RESIZE_MAY_PREEMPT, self._version) and any(
            one and one.node == node and may_preempt(one, victim.pod) and _waits_to_grow(one.body)
            for timeline in self._past.pods
            for one in timeline.possible(victim.marked, self.lag)
        ):
            self.inconclusive(
                at, f"{name} may have been preempted for a resize, whose rules are not modelled"
            )
        elif self.about.get("scope") == "namespaces" or victim.pod.uid in self._blame:
            self.inconclusive(at, f"{name} was preempted by a pod that the history does not show waiting")
        else:
            self.failed(at, f"{name} was preempted on {node} while no pod of higher priority was waiting")

    def _suspects(self, victim: Victim) -> tuple[list[Timeline[Pod]], list[Timeline[Pod]]]:
        """The pods that events blame, or else those aimed at the node; and others that were waiting."""
        blamed = self._blame.get(victim.pod.uid, ())
        named, others = [], []
        for timeline in self._past.pods:
            versions = timeline.possible(victim.marked, self.lag)
            pod = next((one for one in versions if one and not one.node), None)
            if pod is None or not may_preempt(pod, victim.pod):
                continue
            placed = versions[0] and versions[0].node  # before the victim was marked, so it needed no room
            aimed = timeline.first(lambda one: victim.node == one.nominated) or (
                not placed and timeline.first(lambda one: victim.node == one.node)
            )
            if pod.uid in blamed or (aimed and not blamed):
                named.append(timeline)
            elif aimed or not (blamed or placed):
                others.append(timeline)
        return named, others

    def _group(self, victim: Victim, scene: Scene) -> list[Victim]:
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

    def _accept(self, decision: Decision, preemptor: Timeline[Pod]) -> None:
        self._decisions.append(decision)
        for victim in self._waiting:
            victim.accounted_for |= victim.pod.uid in decision.outcome.ids
        scene, site, outcome, _ = decision
        if lines := broken_budgets(decision):
            self._breaks.remark(scene.now.at, *lines)
        timelines = scene.timelines_on(site.name)
        if staying := [uid for uid in outcome.ids if not is_leaving(timelines[uid].latest)]:
            self._judge_unfinished(decision, preemptor.latest, name_of(scene.pod(staying[0]).body))
        else:
            self._pass(decision)

    def _pass(self, decision: Decision) -> None:
        scene, site, outcome, stale = decision
        if stale:
            headline = (
                f"{path_of(scene.preemptor.body)} preempted on a view that the API did not show just then"
            )
            self.excused(scene.now.at, headline, *comparison(scene, site.name, outcome.ids))
        else:
            self.passed()

    def _judge_unfinished(self, decision: Decision, preemptor: Pod | None, spared: str) -> None:
        scene, at = decision.scene, decision.scene.now.at
        headline = f"{path_of(scene.preemptor.body)} also needs {spared} to go"
        if self.coverage.reached < at + self.lag:
            self.excused(at, f"{headline}, and the history ends before the scheduler need have finished")
        elif preemptor is None or preemptor.node or preemptor.nominated != decision.site.name:
            self.excused(at, f"{headline}, but had ceased to wait for {decision.site.name}")
        else:
            self.inconclusive(at, f"{headline}; the scheduler may have been kept from deleting it")

    def _doubt(self, scene: Scene, node: str) -> str | None:
        demand = scene.demand
        if unmodelled := demand.unmodelled((node in scene.nodes and scene.nodes[node].last) or {}):
            return f"{name_of(scene.preemptor.body)} uses {unmodelled}"
        if demand.is_topological and not scene.is_settled:
            return "pods were on the move in the domains that its affinity or spread looks at"
        if self.about.get("scope") == "namespaces" and any("/" not in one for one in demand.resources[1:]):
            return "pods in other namespaces also take room, and are not recorded"
        return None


def _waits_to_grow(pod: Json) -> bool:
    return condition_of(pod, "PodResizePending").get("reason") == "Deferred"
