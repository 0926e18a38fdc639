"""Collects the scheduler's victims from marks, events and nominations, and holds each for a lag."""

from abc import abstractmethod
from collections import deque
from dataclasses import dataclass

from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import Ledger, Timeline, objects
from harness.checkers.preemption.decision import is_leaving, may_preempt
from harness.checkers.preemption.views import Past
from harness.history import Record
from harness.history.preemptors import Preemptors, is_preemption
from harness.kube.objects import Json, condition_of, dig, is_terminating, name_of, uid_of
from harness.kube.placement import in_group
from harness.kube.pods import EVICTION, PREEMPTION, disruption_of
from harness.model.names import path_of
from harness.model.placement import Pod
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
class Victim:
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


class VictimChecker(Checker):
    """Judges what needs no view of the cluster: whether the preemptor had the right at all."""

    reads = ("Pod", "Node", "PodDisruptionBudget", "Event")
    can_do_without = ("Event",)

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        memory = 4 * self.lag  # a victim is judged one lag later, on views that are one lag older
        self._past = Past(objects(memory), Ledger(memory, Pod, key=uid_of), objects(memory))
        self._waiting: deque[Victim] = deque()
        self._noticed: dict[str, None] = {}  # the latest victims
        self._strangers: deque[tuple[Moment, Json]] = deque()  # events about pods that may be about to show
        self._claims: deque[tuple[Moment, Timeline[Pod], str]] = deque()  # on pods that are victims already
        self._version = parse_version(about.get("kubernetes"))
        self._blame = Preemptors()

    @abstractmethod
    def _judge(self, victim: Victim) -> None: ...

    @abstractmethod
    def _judge_claim(self, heard: Moment, victim: Timeline[Pod], claimant: str) -> None: ...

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
        self._waiting.append(Victim(timeline, Pod(record.body), now))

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
            self._waiting.append(Victim(timeline, pod, marked, by_event_alone=True))
        else:
            self._strangers.append((now, subject))

    def _judge_nomination(self, pod: Json, now: Moment) -> None:
        """It is all that shows of a preemption whose victims were marked before, if events are lost."""
        never = pod["spec"].get("preemptionPolicy") == "Never"
        if never and not holds(Rule.NOMINATED_WHILE_BINDING, self._version):
            self.failed(now.at, f"{path_of(pod)} was nominated to a node though its policy is Never")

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
        if not (self._lacks_right(victim.pod, victim.marked.at) or victim.accounted_for):
            if self._was_requeued(victim):
                self.not_covered("of pods that were still being bound, which go back to the queue")
            elif victim.by_event_alone and not is_leaving(victim.timeline.latest):
                self.inconclusive(
                    victim.marked.at, f"{path_of(victim.pod.body)} was preempted, and did not go"
                )
            elif _concerns_a_group(victim.pod.body):
                why = "was preempted in or for a pod group, whose rules are not modelled"
                self.inconclusive(victim.marked.at, f"{path_of(victim.pod.body)} {why}")
            else:
                self._judge(victim)
        self._waiting.popleft()

    def _was_requeued(self, victim: Victim) -> bool:
        return (
            holds(Rule.UNBOUND_VICTIMS_REQUEUED, self._version)
            and victim.by_event_alone
            and any(
                one and one.nominated and not one.node
                for one in victim.timeline.possible(victim.marked, self.lag)
            )
        )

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


def _concerns_a_group(victim: Json) -> bool:
    why = condition_of(victim, "DisruptionTarget").get("message") or ""
    return in_group(victim["spec"]) or why.endswith(" podgroup")
