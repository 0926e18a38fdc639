"""The state with indexes, so that the work after a change is in proportion to the change.

It is a subclass because only rehearsals need indexes, and a test's state is copied for each wait.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from harness.history.record import Record
from harness.history.state import State
from harness.kube.objects import (
    Json,
    Ref,
    controller_of,
    dig,
    is_terminating,
    labels_of,
    namespace_of,
    uid_of,
)
from harness.kube.pods import effective_resources, held_spec, is_finished, is_ready, node_of, phase_of, total
from harness.kube.quantity import Amounts, parse_quantity
from harness.kube.resources import CONTROLLERS
from harness.kube.selectors import selects

BUDGET = "PodDisruptionBudget"

Pods = dict[str, Json]  # by uid


class IndexedState(State):
    """Apart from `State`, which the recorder updates for each record and copies for each wait."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.pods_on: defaultdict[str, Pods] = defaultdict(dict)
        self.pods_in: defaultdict[str, Pods] = defaultdict(dict)
        self.unbound: Pods = {}
        self.unstarted: Pods = {}
        self.terminating: Pods = {}
        self.selected: dict[Ref, Pods] = {}  # by budget
        self.healthy: dict[Ref, set[str]] = {}
        self._by_name: dict[Ref, Json] = {}
        self._children: defaultdict[str, dict[str, Json]] = defaultdict(dict)
        self._budgets: defaultdict[tuple[str, ...], set[Ref]] = defaultdict(set)  # by a label that they need
        self._requests: dict[str, Amounts] = {}
        self._requested: dict[str, Amounts] = {}  # by node
        super().__init__(records)

    def get(self, ref: Ref) -> Json | None:
        return self._by_name.get(ref)

    def node(self, name: str) -> Json | None:
        return self.get(Ref("", "Node", name))

    def children(self, owner: Json) -> list[Json]:
        return list(self._children.get(uid_of(owner), {}).values())

    def owner(self, obj: Json) -> Json | None:
        reference = controller_of(obj)
        if reference and reference["kind"] in CONTROLLERS:
            return self._live[reference["kind"]].get(reference["uid"])
        return None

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
            self._requests[uid_of(pod)] = effective_resources(held_spec(pod)) | {"pods": parse_quantity(1)}
        return self._requests[uid_of(pod)]

    def requested_on(self, node: str) -> Amounts:
        if node not in self._requested:
            pods = self.pods_on[node].values()
            self._requested[node] = total(self.requests(pod) for pod in pods if not is_finished(pod))
        return self._requested[node]

    def apply(self, record: Record) -> None:
        indexed = record.is_object and record.kind != "Event"
        before = self._live[record.kind].get(uid_of(record.body)) if indexed else None
        super().apply(record)
        if indexed:
            self._index(before, record.body, gone=record.type == "deleted")

    def _index(self, before: Json | None, obj: Json, *, gone: bool) -> None:
        ref = Ref.of(obj)
        if not gone:
            self._by_name[ref] = obj
        elif before is self.get(ref):  # after a gap, a namesake may have been listed already
            self._by_name.pop(ref, None)
        if before and (owner := controller_of(before)):
            _keep(self._children[owner["uid"]], before, False)
        if owner := controller_of(obj):
            _keep(self._children[owner["uid"]], obj, not gone)
        if ref.kind == "Pod":
            self._index_pod(before, obj, gone=gone)
        elif ref.kind == BUDGET and (not before or before.get("spec") != obj.get("spec")):
            self._index_budget(before, obj)

    def _index_pod(self, before: Json | None, pod: Json, *, gone: bool) -> None:
        node, staying = node_of(pod), not gone and not is_terminating(pod)
        _keep(self.pods_in[namespace_of(pod) or ""], pod, not gone)
        _keep(self.unbound, pod, staying and not node)
        _keep(self.unstarted, pod, staying and bool(node) and phase_of(pod) == "Pending")
        _keep(self.terminating, pod, not gone and bool(pod["metadata"].get("deletionGracePeriodSeconds")))
        if node:
            _keep(self.pods_on[node], pod, not gone)
            self._requested.pop(node, None)
        if gone:
            self._requests.pop(uid_of(pod), None)
        budgets = self.budgets_over(pod)
        relabelled = before is not None and labels_of(before) != labels_of(pod)
        for budget in {*budgets, *(self.budgets_over(before) if before and relabelled else ())}:
            self._count_under(budget, pod, selected=not gone and budget in budgets)

    def _count_under(self, budget: Ref, pod: Json, *, selected: bool) -> None:
        _keep(self.selected[budget], pod, selected)
        if selected and is_ready(pod):
            self.healthy[budget].add(uid_of(pod))
        else:
            self.healthy[budget].discard(uid_of(pod))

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
