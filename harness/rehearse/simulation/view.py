"""The indexed state as a rehearsal reads it: the user's objects, and what has yet to settle."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from harness.errors import Inconclusive
from harness.history import Record
from harness.history.indexed import BUDGET, IndexedState
from harness.kube.objects import Json, Ref, dig, is_terminating, labels_of, namespace_of, revision_of, uid_of
from harness.kube.placement import daemon_node
from harness.kube.pods import is_ready, node_of, preemption_nominee, stem_of, total
from harness.kube.quantity import Amounts
from harness.kube.resources import CONTROLLERS
from harness.model.quota import is_about_pods
from harness.rehearse.simulation.ballast import Ballast

OWN = "kube-harness-rehearsal"  # the namespace, and the start of the names, of the harness's own objects

BARRIER = "kube-harness.test/barrier"

_TO_CHECK = (*CONTROLLERS, BUDGET, "ResourceQuota", "Node", "PersistentVolumeClaim")


@dataclass
class StepEvents:
    """What the state no longer shows, since the start of a step."""

    departed: list[tuple[Ref, Json]] = field(default_factory=list)  # each pod with its workload
    nominated: dict[str, tuple[Ref, Json]] = field(default_factory=dict)
    outages: dict[Ref, Json] = field(default_factory=dict)  # by workload, the last Ready pod that it lost
    fewest_healthy: dict[Ref, int] = field(default_factory=dict)  # by budget, just after a loss
    losses: defaultdict[Ref, list[tuple[Ref, Json]]] = field(default_factory=lambda: defaultdict(list))
    in_order: int = 0  # so many of `departed` have been put in order


def is_own(obj: Json) -> bool:
    return str(namespace_of(obj) or obj["metadata"]["name"]).startswith(OWN)


def order_of(obj: Json) -> tuple[str, ...]:
    """The same in every run. Two pods that are equal here differ only in their random names."""
    if obj["kind"] != "Pod":
        return namespace_of(obj) or "", obj["metadata"]["name"]
    place = node_of(obj) or daemon_node(obj) or dig(obj, "status", "nominatedNodeName") or ""
    return namespace_of(obj) or "", stem_of(obj), place, dig(obj, "status", "startTime") or ""


class View(IndexedState):
    def __init__(self, version: tuple[int, int]) -> None:
        super().__init__()
        self.version = version
        self.ballast: Ballast | None = None
        self.changes = 0  # to anything but nodes
        self.node_changes = 0  # that matter to the scheduler
        self.limiting_pods: set[str] = set()  # namespaces that have had a quota on pods
        self.random_names: set[str] = set()  # of pods, past and present
        self._ordered_at = (0, 0)
        self.step_events = StepEvents()
        self.unchecked: dict[Ref, None] = {}  # changed since it was last found at rest; ordered
        self.quota_changed_in: set[str] = set()  # namespaces
        self.failed_to_create: set[str] = set()  # controllers, by uid
        self._quotas: defaultdict[str, set[Ref]] = defaultdict(set)
        self._newest: defaultdict[str, int] = defaultdict(int)  # revisions, by kind
        self._awaited: list[tuple[str, Callable[[], bool]]] = []

    def all(self, kind: str, namespace: str | None = None, *, deleted_too: bool = False) -> list[Json]:
        return [obj for obj in super().all(kind, namespace, deleted_too=deleted_too) if not is_own(obj)]

    def requested_on(self, node: str) -> Amounts:
        played = super().requested_on(node)
        return total([played, self.ballast.on(node)]) if self.ballast else played

    def put_in_order(self) -> None:
        """Replace the order in which things happened to arrive. Call it when the cluster is at rest."""
        if self._ordered_at == (self.changes, self.node_changes):
            return
        self._ordered_at, events = (self.changes, self.node_changes), self.step_events
        live = [objects for kind, objects in self._live.items() if kind != "Event"]
        keys = {uid: order_of(obj) for objects in live for uid, obj in objects.items()}
        indexes = (self.pods_on, self.pods_in, self._children, self.selected)
        grouped = (group for index in indexes for group in index.values())
        for objects in (*live, *grouped, self.unbound, self.unstarted, self.terminating):
            ordered = sorted(objects.items(), key=lambda item: keys.get(item[0], ()))
            objects.clear()
            objects.update(ordered)
        events.nominated = dict(sorted(events.nominated.items(), key=lambda item: order_of(item[1][1])))
        events.outages = dict(sorted(events.outages.items()))
        for losses in events.losses.values():
            losses.sort(key=lambda loss: order_of(loss[1]))
        self.order_departures()

    def order_departures(self) -> None:
        """Those since the last call are taken to have happened at once."""
        events = self.step_events
        latest = slice(events.in_order, None)
        events.departed[latest] = sorted(events.departed[latest], key=lambda each: order_of(each[1]))
        events.in_order = len(events.departed)

    def preemptor_of(self, victim: Json) -> tuple[Ref, Json] | None:
        """One of the pods nominated during this step, with its workload."""
        nominated = self.step_events.nominated
        uid = self.preemptors.among({uid: pod for uid, (_, pod) in nominated.items()}, victim)
        return nominated[uid] if uid else None

    def await_write(self, obj: Json) -> None:
        """Count as behind until this answer of the API server has come by the watch too."""
        kind, revision = obj["kind"], revision_of(obj)
        self.await_that(f"a write to {Ref.of(obj)} to be seen", lambda: self._newest[kind] >= revision)

    def await_that(self, what: str, condition: Callable[[], bool]) -> None:
        self._awaited.append((what, condition))

    def behind(self) -> str | None:
        while self._awaited and self._awaited[-1][1]():
            self._awaited.pop()
        return self._awaited[-1][0] if self._awaited else None

    def apply(self, record: Record) -> None:
        if record.type == "gap":
            raise Inconclusive(f"changes to {record.kind} objects were missed: {record.body['reason']}")
        super().apply(record)
        if record.kind == "Event" and record.body.get("reason") == "FailedCreate":
            self.failed_to_create.add(dig(record.body, "involvedObject", "uid"))

    def _index(self, before: Json | None, obj: Json, *, gone: bool) -> None:
        ref = Ref.of(obj)
        self._newest[ref.kind] = max(self._newest[ref.kind], revision_of(obj))
        if is_own(obj):
            return
        self.changes += ref.kind != "Node"
        if (workload := Ref.of(self.workload(obj))).kind in _TO_CHECK:
            self.unchecked[workload] = None
        if ref.kind == "Pod":
            if self.ballast:
                self.ballast.check(obj)
            if stem_of(obj) != ref.name:
                self.random_names.add(ref.name)
            if dig(obj, "status", "nominatedNodeName") and preemption_nominee(obj):
                self.step_events.nominated[uid_of(obj)] = workload, obj
            if before and not is_terminating(before) and (gone or is_terminating(obj)):
                self.step_events.departed.append((workload, obj))
            self.unchecked |= dict.fromkeys(self._quotas.get(ref.namespace, ()))
        elif ref.kind == "ResourceQuota":
            self._quotas[ref.namespace].add(ref)
            self.quota_changed_in.add(ref.namespace)
            if any(map(is_about_pods, dig(obj, "spec", "hard") or ())):
                self.limiting_pods.add(ref.namespace)
        elif ref.kind == "Node":
            self.node_changes += gone or not before or _as_scheduled(before) != _as_scheduled(obj)
            self.unchecked |= dict.fromkeys(map(Ref.of, self.all("DaemonSet")))
        super()._index(before, obj, gone=gone)
        if ref.kind == "Pod" and before and is_ready(before) and (gone or not is_ready(obj)):
            self._note_outage(obj)

    def _note_outage(self, pod: Json) -> None:
        if not self._has_ready_pod(workload := self.workload(pod)):
            self.step_events.outages.setdefault(Ref.of(workload), pod)

    def _has_ready_pod(self, owner: Json) -> bool:
        return any(
            is_ready(each) if each["kind"] == "Pod" else self._has_ready_pod(each)
            for each in self.children(owner)
        )

    def _count_under(self, budget: Ref, pod: Json, *, selected: bool) -> None:
        self.unchecked[budget] = None
        healthy = len(self.healthy[budget])
        super()._count_under(budget, pod, selected=selected)
        if (left := len(self.healthy[budget])) < healthy:
            fewest = self.step_events.fewest_healthy
            fewest[budget] = min(left, fewest.get(budget, left))
            self.step_events.losses[budget].append((Ref.of(self.workload(pod)), pod))


def _as_scheduled(node: Json) -> object:
    return node["spec"], dig(node, "status", "allocatable"), labels_of(node) | {BARRIER: ""}
