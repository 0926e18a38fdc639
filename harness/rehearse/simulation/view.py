"""The cluster as recorded so far, indexed so that the work after a change is in proportion to the change."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from harness.errors import Inconclusive
from harness.history import Record
from harness.kube.objects import (
    Json,
    controller_of,
    dig,
    is_terminating,
    labels_of,
    namespace_of,
    revision_of,
    uid_of,
)
from harness.kube.pods import (
    effective_resources,
    is_finished,
    is_ready,
    node_of,
    phase_of,
    preemptor_named_in,
    total,
)
from harness.kube.quantity import Amounts, parse_quantity
from harness.kube.selectors import selects
from harness.rehearse.findings import Ref
from harness.rehearse.inputs.manifest import CONTROLLERS

OWN = "kube-harness-rehearsal"  # the namespace, and the start of the names, of the harness's own objects
BUDGET = "PodDisruptionBudget"

Pods = dict[str, Json]  # by uid

_TO_CHECK = (*CONTROLLERS, BUDGET, "ResourceQuota", "Node", "PersistentVolumeClaim")


@dataclass
class Happenings:
    """What the state no longer shows, since the start of a step."""

    departed: list[tuple[Ref, Json]] = field(default_factory=list)  # each pod with its workload
    nominated: dict[str, tuple[Ref, Json]] = field(default_factory=dict)
    preempted_by: dict[str, str] = field(default_factory=dict)  # uids
    fewest_healthy: dict[Ref, int] = field(default_factory=dict)  # by budget, just after a loss
    losses: defaultdict[Ref, list[tuple[Ref, Json]]] = field(default_factory=lambda: defaultdict(list))


def is_own(obj: Json) -> bool:
    return str(namespace_of(obj) or obj["metadata"]["name"]).startswith(OWN)


class View:
    def __init__(self) -> None:
        self.changes = 0
        self.happenings = Happenings()
        self.unchecked: dict[Ref, None] = {}  # changed since it was last found at rest; ordered
        self.pods_on: defaultdict[str, Pods] = defaultdict(dict)
        self.pods_in: defaultdict[str, Pods] = defaultdict(dict)
        self.unbound: Pods = {}
        self.unstarted: Pods = {}
        self.terminating: Pods = {}
        self.selected: dict[Ref, Pods] = {}  # by budget
        self.healthy: dict[Ref, set[str]] = {}
        self.quota_changed_in: set[str] = set()  # namespaces
        self.failed_to_create: set[str] = set()  # controllers, by uid
        self.template_generations: dict[Ref, str] = {}  # of DaemonSets; a history leaves the annotation out
        self._objects: defaultdict[str, dict[Ref, Json]] = defaultdict(dict)
        self._by_uid: dict[str, Json] = {}
        self._children: defaultdict[str, dict[str, Json]] = defaultdict(dict)
        self._budgets: defaultdict[tuple[str, ...], set[Ref]] = defaultdict(set)  # by a label that they need
        self._quotas: defaultdict[str, set[Ref]] = defaultdict(set)
        self._requests: dict[str, Amounts] = {}
        self._requested: dict[str, Amounts] = {}  # by node
        self._revisions: defaultdict[str, int] = defaultdict(int)
        self._awaited: list[tuple[str, Callable[[], bool]]] = []

    def get(self, ref: Ref) -> Json | None:
        return self._objects[ref.kind].get(ref)

    def current(self, obj: Json) -> Json | None:
        return self._by_uid.get(uid_of(obj))

    def node(self, name: str) -> Json | None:
        return self.get(Ref("", "Node", name))

    def all(self, kind: str, namespace: str | None = None) -> list[Json]:
        found = self._objects[kind].items()
        return [obj for ref, obj in found if namespace in (None, ref.namespace) and not is_own(obj)]

    def children(self, owner: Json) -> list[Json]:
        return list(self._children.get(uid_of(owner), {}).values())

    def owner(self, obj: Json) -> Json | None:
        reference = controller_of(obj)
        owner = self._by_uid.get(reference["uid"]) if reference else None
        return owner if owner and owner["kind"] in CONTROLLERS else None

    def workload(self, obj: Json) -> Json:
        """The topmost controller: the object that the user wrote."""
        while owner := self.owner(obj):
            obj = owner
        return obj

    def workloads(self) -> Iterator[Json]:
        return (obj for kind in CONTROLLERS for obj in self.all(kind) if not self.owner(obj))

    def budgets_over(self, pod: Json) -> list[Ref]:
        namespace, labels = namespace_of(pod) or "", labels_of(pod)
        keys = [(namespace,), *((namespace, *label) for label in labels.items())]
        candidates = (ref for key in keys for ref in self._budgets.get(key, ()))
        return sorted(ref for ref in candidates if selects(dig(self.get(ref), "spec", "selector"), labels))

    def requests(self, pod: Json) -> Amounts:
        if uid_of(pod) not in self._requests:
            self._requests[uid_of(pod)] = effective_resources(pod["spec"]) | {"pods": parse_quantity(1)}
        return self._requests[uid_of(pod)]

    def requested_on(self, node: str) -> Amounts:
        if node not in self._requested:
            pods = self.pods_on[node].values()
            self._requested[node] = total(self.requests(pod) for pod in pods if not is_finished(pod))
        return self._requested[node]

    def await_write(self, obj: Json) -> None:
        """Count as behind until this answer of the API server has come by the watch too."""
        kind, revision = obj["kind"], revision_of(obj)
        if generation := dig(obj, "metadata", "annotations", "deprecated.daemonset.template.generation"):
            self.template_generations[Ref.of(obj)] = generation
        self.await_that(f"a write to {Ref.of(obj)} to be seen", lambda: self._revisions[kind] >= revision)

    def await_that(self, what: str, condition: Callable[[], bool]) -> None:
        self._awaited.append((what, condition))

    def behind(self) -> str | None:
        while self._awaited and self._awaited[-1][1]():
            self._awaited.pop()
        return self._awaited[-1][0] if self._awaited else None

    def apply(self, record: Record) -> None:
        if record.type == "gap":
            raise Inconclusive(f"changes to {record.kind} objects were missed: {record.body['reason']}")
        if record.kind == "Event":
            self._see_event(record.body)
        elif record.is_object:
            self._see(record.body, gone=record.type == "deleted")

    def _see_event(self, event: Json) -> None:
        subject = dig(event, "involvedObject", "uid")
        if event.get("reason") == "FailedCreate":
            self.failed_to_create.add(subject)
        elif preemptor := preemptor_named_in(event):
            self.happenings.preempted_by.setdefault(subject, preemptor)

    def _see(self, obj: Json, *, gone: bool) -> None:
        ref, uid = Ref.of(obj), uid_of(obj)
        before = self._by_uid.pop(uid, None)
        self._revisions[ref.kind] = max(self._revisions[ref.kind], revision_of(obj))
        if gone:
            self._objects[ref.kind].pop(ref, None)
        else:
            self._objects[ref.kind][ref] = self._by_uid[uid] = obj
        if is_own(obj):
            return
        self.changes += ref.kind != "Node"
        if before and (owner := controller_of(before)):
            self._children[owner["uid"]].pop(uid, None)
        if not gone and (owner := controller_of(obj)):
            self._children[owner["uid"]][uid] = obj
        if (workload := Ref.of(self.workload(obj))).kind in _TO_CHECK:
            self.unchecked[workload] = None
        if ref.kind == "Pod":
            self._see_pod(before, obj, workload, gone=gone)
        elif ref.kind == BUDGET and (not before or before.get("spec") != obj.get("spec")):
            self._index_budget(before, obj)
        elif ref.kind == "ResourceQuota":
            self._quotas[ref.namespace].add(ref)
            self.quota_changed_in.add(ref.namespace)
        elif ref.kind == "Node":
            self.unchecked |= dict.fromkeys(map(Ref.of, self.all("DaemonSet")))

    def _see_pod(self, before: Json | None, pod: Json, workload: Ref, *, gone: bool) -> None:
        uid, node, namespace = uid_of(pod), node_of(pod), namespace_of(pod) or ""
        staying = not gone and not is_terminating(pod)
        _keep(self.pods_in[namespace], pod, not gone)
        _keep(self.unbound, pod, staying and not node)
        _keep(self.unstarted, pod, staying and bool(node) and phase_of(pod) == "Pending")
        _keep(self.terminating, pod, not gone and bool(pod["metadata"].get("deletionGracePeriodSeconds")))
        if node:
            _keep(self.pods_on[node], pod, not gone)
            self._requested.pop(node, None)
        if gone:
            self._requests.pop(uid, None)
        if dig(pod, "status", "nominatedNodeName"):
            self.happenings.nominated[uid] = workload, pod
        if before and not is_terminating(before) and not staying:
            self.happenings.departed.append((workload, pod))
        self.unchecked |= dict.fromkeys(self._quotas.get(namespace, ()))

        budgets = self.budgets_over(pod)
        relabelled = before is not None and labels_of(before) != labels_of(pod)
        for budget in {*budgets, *(self.budgets_over(before) if before and relabelled else ())}:
            self.unchecked[budget] = None
            _keep(self.selected[budget], pod, not gone and budget in budgets)
            if not gone and budget in budgets and is_ready(pod):
                self.healthy[budget].add(uid)
            elif uid in self.healthy[budget]:
                self.healthy[budget].remove(uid)
                left, fewest = len(self.healthy[budget]), self.happenings.fewest_healthy
                fewest[budget] = min(left, fewest.get(budget, left))
                self.happenings.losses[budget].append((workload, pod))

    def _index_budget(self, before: Json | None, budget: Json) -> None:
        ref, selector = Ref.of(budget), dig(budget, "spec", "selector")
        if before:
            self._budgets[_label_needed_by(before)].discard(ref)
        self._budgets[_label_needed_by(budget)].add(ref)
        pods = self.pods_in[ref.namespace].items()
        self.selected[ref] = {uid: pod for uid, pod in pods if selects(selector, labels_of(pod))}
        self.healthy[ref] = {uid for uid, pod in self.selected[ref].items() if is_ready(pod)}


def _label_needed_by(budget: Json) -> tuple[str, ...]:
    labels: dict[str, str] = dig(budget, "spec", "selector", "matchLabels") or {}
    return namespace_of(budget) or "", *next(iter(labels.items()), ())


def _keep(pods: Pods, pod: Json, belongs: bool) -> None:
    if belongs:
        pods[uid_of(pod)] = pod
    else:
        pods.pop(uid_of(pod), None)
