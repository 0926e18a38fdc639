"""Collects the scheduler's victims, and looks for an allowed decision behind each."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from harness.checkers.budgets import Budgets
from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import Ledger, Timeline, objects
from harness.checkers.preemption.decision import Decision, account_for, is_leaving, may_preempt
from harness.checkers.preemption.explain import broken_budgets, comparison
from harness.checkers.preemption.views import Past, Scene
from harness.findings import Finding
from harness.history import Record
from harness.history.preemptors import Preemptors, is_preemption
from harness.kube.objects import Json, dig, is_terminating, name_of, uid_of
from harness.kube.pods import EVICTION, PREEMPTION, disruption_of
from harness.model.names import path_of
from harness.model.placement import Pod
from harness.model.reprieve import TooManyTies
from harness.model.versions import Rule, holds, parse_version

_REMEMBERED = 20_000  # victims, so that a late event is not taken for news
_OTHER_DISRUPTIONS = (
    None,
    EVICTION,
    "TerminationByKubelet",
    "DeletionByTaintManager",
    "DeletionByDeviceTaintManager",
    "DeletionByPodGC",
)


@dataclass
class _Victim:
    timeline: Timeline[Pod]
    pod: Pod
    marked: Moment
    by_event_alone: bool = False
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
        self._noticed: dict[str, None] = {}  # the latest victims
        self._strangers: deque[tuple[Moment, Json]] = deque()  # events about pods that may be about to show
        self._claims: deque[tuple[Moment, Timeline[Pod], str]] = deque()  # on pods that are victims already
        self._version = parse_version(about.get("kubernetes"))
        self._blame = Preemptors()
        self._decisions: deque[Decision] = deque()

    def observe(self, record: Record, now: Moment) -> None:
        while self._waiting and self._waiting[0].marked.at + self.lag < now.at:
            self._judge_next()
        while self._strangers and self._strangers[0][0].at + self.lag < now.at:
            self._judge_stranger(*self._strangers.popleft())
        while self._claims and self._claims[0][0].at + self.lag < now.at:
            self._judge_claim(*self._claims.popleft())
        opening = self.is_opening(record)
        if record.kind == "Pod":
            self._follow_pod(record, self._past.pods.apply(record, now, opening=opening), now)
        elif record.kind == "Node":
            self._past.nodes.apply(record, now, opening=opening)
        elif record.kind == "PodDisruptionBudget":
            self._past.budgets.apply(record, now, opening=opening)
        elif record.type != "deleted" and is_preemption(record.body):
            self._follow_event(record, now)

    def finish(self) -> None:
        while self._waiting:
            self._judge_next()
        while self._strangers:
            self._judge_stranger(*self._strangers.popleft())
        while self._claims:
            self._judge_claim(*self._claims.popleft())

    def findings(self) -> Iterator[Finding]:
        yield from super().findings()
        yield from (finding for finding in self._breaks.findings() if finding.remark)

    def _follow_pod(self, record: Record, timeline: Timeline[Pod], now: Moment) -> None:
        uid, reason = uid_of(record.body), disruption_of(record.body)
        before = timeline.as_of(now.position - 1)
        if before and not before.nominated and dig(record.body, "status", "nominatedNodeName"):
            self._judge_nomination(record.body, now)
        if reason in _OTHER_DISRUPTIONS or uid in self._noticed:
            return
        if before and disruption_of(before.body) == reason and record.type == "modified":
            return  # marked for longer than victims are remembered
        self._notice(uid)
        if self.is_opening(record):
            return
        if reason != PREEMPTION:
            self.inconclusive(now.at, f"{path_of(record.body)} was disrupted for an unknown reason: {reason}")
            return
        if uid in self._blame:  # its event came first
            self._waiting = deque(one for one in self._waiting if one.pod.uid != uid)
        self._waiting.append(_Victim(timeline, Pod(record.body), now))

    def _follow_event(self, record: Record, now: Moment) -> None:
        subject = record.body["involvedObject"]
        uid = subject.get("uid")
        known = self._blame.get(uid)
        self._blame.see(record.body)
        if self.is_opening(record) or known == self._blame[uid]:
            return
        timeline = self._past.pods.get(subject.get("namespace"), uid)
        if known:
            self._claims.append((now, timeline, self._blame[uid][-1]))
        if any(one.pod.uid == uid for one in self._waiting):
            return
        if uid in self._noticed or known is not None:
            if pod := timeline.last:
                self._lacks_right(pod, now.at)
        elif pod := timeline.last:
            left = timeline.departure(lambda one: is_terminating(one.body))
            marked = left if left and left.at >= now.at - 2 * self.lag else now
            self._waiting.append(_Victim(timeline, pod, marked, by_event_alone=True))
        else:
            self._strangers.append((now, subject))

    def _judge_nomination(self, pod: Json, now: Moment) -> None:
        """It is all that shows of a preemption whose victims were marked before, if events are lost."""
        never = pod["spec"].get("preemptionPolicy") == "Never"
        if never and not holds(Rule.NOMINATED_WHILE_BINDING, self._version):
            self.failed(now.at, f"{path_of(pod)} was nominated to a node though its policy is Never")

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

    def _notice(self, uid: str) -> None:
        self._noticed[uid] = None
        if len(self._noticed) > _REMEMBERED:
            del self._noticed[next(iter(self._noticed))]

    def _judge_stranger(self, heard: Moment, subject: Json) -> None:
        if subject.get("uid") in self._noticed:
            return
        if heard.at < self.lag:
            self.not_covered("from before the history")
        else:
            self.inconclusive(
                heard.at, f"{subject.get('name')} was preempted, and the history does not show it"
            )

    def _judge_next(self) -> None:
        victim = self._waiting[0]
        while self._decisions and self._decisions[0].scene.now.at < victim.marked.at - self.lag:
            self._decisions.popleft()
        if not (self._lacks_right(victim.pod, victim.marked.at) or victim.accounted_for):
            if victim.by_event_alone and not is_leaving(victim.timeline.latest):
                self.inconclusive(
                    victim.marked.at, f"{path_of(victim.pod.body)} was preempted, and did not go"
                )
            else:
                self._judge(victim)
        self._waiting.popleft()

    def _lacks_right(self, victim: Pod, at: float) -> bool:
        """Fail if an event names a preemptor that no view of the cluster would let take this pod."""
        blamed = self._blame.get(victim.uid, ())
        for pod in (timeline.last for timeline in (self._past.pods if blamed else ())):
            if pod and pod.uid in blamed and not may_preempt(pod, victim):
                policy = dig(pod.body, "spec", "preemptionPolicy")
                why = (
                    "its policy is Never"
                    if policy == "Never"
                    else f"{pod.priority} is not above {victim.priority}"
                )
                self.failed(at, f"{path_of(pod.body)} preempted {name_of(victim.body)} though {why}")
                return True
        return False

    def _judge(self, victim: _Victim) -> None:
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
            doubt = doubt or self._doubt(scene)
            if decision:
                doubt = unsupported
                break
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

    def _suspects(self, victim: _Victim) -> tuple[list[Timeline[Pod]], list[Timeline[Pod]]]:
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

    def _doubt(self, scene: Scene) -> str | None:
        demand = scene.demand
        if demand.unmodelled:
            return f"{name_of(scene.preemptor.body)} uses {demand.unmodelled}"
        if demand.is_topological and not scene.is_settled:
            return "pods were on the move in the domains that its affinity or spread looks at"
        if self.about.get("scope") == "namespaces" and any("/" not in one for one in demand.resources[1:]):
            return "pods in other namespaces also take room, and are not recorded"
        return None
