"""Who goes first, where a real cluster has a race: for a quota, and to the scheduler."""

from collections.abc import Callable
from itertools import count, groupby

from harness.kube import Json, placement
from harness.kube.objects import (
    Ref,
    annotations_of,
    condition_of,
    controller_of,
    dig,
    name_of,
    namespace_of,
    uid_of,
)
from harness.kube.pods import priority_of, stem_of
from harness.model.controllers import DEPLOYMENT_REVISION
from harness.rehearse.inputs.manifest import template_of
from harness.rehearse.node_sizing import demand_of
from harness.rehearse.simulation.barriers import Barriers
from harness.rehearse.simulation.callbacks import GATE, NOT_ITS_TURN, Callbacks
from harness.rehearse.simulation.chance import draw, family_of
from harness.rehearse.simulation.connection import Connection
from harness.rehearse.simulation.kubelets import Kubelets
from harness.rehearse.simulation.survey import is_daemon

_PASSING_VERDICTS = ("unbound immediate PersistentVolumeClaims", "waiting for ephemeral volume controller")


class Queues:
    """With no callbacks nobody is held back, and there is nothing to do."""

    def __init__(self, connection: Connection, barriers: Barriers, kubelets: Kubelets) -> None:
        self.hardest_first = False  # while manifests are loaded, so that order alone causes no finding
        self.creators: dict[Ref, list[Json]] = {}  # by workload, its controllers that wait for a turn
        self._connection = connection
        self._view = connection.view
        self._callbacks = connection.callbacks or Callbacks()
        self._barriers = barriers
        self._kubelets = kubelets
        self._marks = count(1)
        self._nodes_known = 0  # the changes to nodes that the scheduler is known to have seen
        self._tried = -1  # the changes against which it has tried every waiting pod

    def holds_creator(self, controller: Json) -> bool:
        """Whether a controller that lacks pods has to wait for its workload's turn."""
        may = controller["kind"] == "Deployment" or uid_of(controller) in self._callbacks.may_create
        return self._callbacks.has_quota(namespace_of(controller) or "") and not may

    def holds(self, pod: Json) -> bool:
        return _is_gated(pod) or (_was_turned_back(pod) and not self.is_binding(pod))

    def is_binding(self, pod: Json) -> bool:
        """It has had its turn, and its last verdict is out of date."""
        return _was_turned_back(pod) and uid_of(pod) in self._callbacks.passed

    def advance(self, await_rest: Callable[[], None]) -> bool:
        """Call when the controllers are at rest. True if anyone had a turn."""
        return bool(self._connection.callbacks) and (self._let_create() or self._let_bind(await_rest))

    def await_retries(self) -> None:
        """Return once the scheduler has tried every waiting pod against the cluster as it is."""
        view = self._view
        if (self._tried, self._nodes_known) != (view.changes, view.node_changes):
            self._tried, self._nodes_known = view.changes, view.node_changes
            self._barriers.scheduler()

    def _let_create(self) -> bool:
        turns: dict[str, Ref] = {}  # by namespace
        for ref in sorted(filter(self._view.get, self.creators), key=self._creator_order):
            turns.setdefault(ref.namespace, ref)
        # One at a time, or the old and the new ReplicaSet of a stuck rollout would race for a freed place.
        controllers = [min(self.creators.pop(ref), key=self._revision_order) for ref in turns.values()]
        self._callbacks.may_create = frozenset(map(uid_of, controllers))
        self._view.unchecked |= dict.fromkeys(turns.values())
        self._connection.each(self._mark, controllers)  # which ends their back-off
        return bool(turns)

    def _creator_order(self, ref: Ref) -> tuple[object, ...]:
        first = ease_of(template_of(self._view.get(ref) or {})["spec"]) if self.hardest_first else ()
        return first, draw(self._callbacks.seed, ref)

    def _revision_order(self, controller: Json) -> bytes:
        workload = Ref.of(self._view.workload(controller))
        revision = annotations_of(controller).get(DEPLOYMENT_REVISION) or name_of(controller)
        return draw(self._callbacks.seed, workload, revision)

    def _let_bind(self, await_rest: Callable[[], None]) -> bool:
        view, before = self._view, self._view.changes
        self._callbacks.nodes = list(map(name_of, view.all("Node")))
        if not view.unbound:
            return False
        if self._nodes_known != view.node_changes or not all(map(_is_gated, view.unbound.values())):
            self.await_retries()
            if view.changes != before:
                return True
        queue = sorted(filter(self.holds, view.unbound.values()), key=self._pod_order)
        bound = (pod for pods in view.pods_on.values() for pod in pods.values())
        lowest = min(map(priority_of, bound), default=None) if queue else None
        for _, group in groupby(queue, key=self._pod_order):
            pods = list(group)
            if lowest is None or priority_of(pods[0]) <= lowest:
                self._release(pods, await_rest)
            else:
                self._kubelets.acknowledge()
                for pod in pods:
                    self._release([pod], await_rest)
                    if dig(view.current(pod), "status", "nominatedNodeName"):
                        return True  # its victims' controllers and budgets act first
            if not _is_gated(pods[0]):
                break  # those behind it may no longer fit
        return bool(queue)

    def _pod_order(self, pod: Json) -> tuple[object, ...]:
        """The scheduler's own order, by priority and then by age. Pods that are equal here are alike."""
        first = (not is_daemon(pod), -priority_of(pod), _is_gated(pod))
        ease = ease_of(pod["spec"]) if self.hardest_first else ()
        numbered = dig(controller_of(pod), "kind") == "StatefulSet"
        family = f"{namespace_of(pod)}/{name_of(pod).rpartition('-')[0]}" if numbered else family_of(pod)
        return first, ease, draw(self._callbacks.seed, family), len(stem_of(pod)), stem_of(pod)

    def _release(self, pods: list[Json], await_rest: Callable[[], None]) -> None:
        view, callbacks, undecided = self._view, self._callbacks, list(pods)

        def is_decided(pod: Json) -> bool:
            now = view.unbound.get(uid_of(pod))
            if now is None or uid_of(pod) in callbacks.passed:
                return True
            return condition_of(now, "PodScheduled").get("reason") == "Unschedulable" and not self.holds(now)

        def all_decided() -> bool:
            while undecided and is_decided(undecided[-1]):
                undecided.pop()
            return not undecided

        callbacks.may_bind = frozenset(map(uid_of, pods))
        self._connection.each(self._call, pods)
        self._connection.until(f"the scheduler to decide on Pod {name_of(pods[0])}", all_decided, poll=0.05)
        if any(awaits_volume(view.unbound.get(uid_of(pod), {})) for pod in pods):
            await_rest()
        callbacks.may_bind = frozenset()

    def _call(self, pod: Json) -> None:
        if _is_gated(pod):
            lifted = {"spec": {"schedulingGates": [{"name": GATE, "$patch": "delete"}]}}
            self._connection.patch_if_there(pod, lifted)
        else:
            self._mark(pod)  # any change sends it round again

    def _mark(self, obj: Json) -> None:
        self._connection.patch_if_there(obj, {"metadata": {"annotations": {GATE: str(next(self._marks))}}})


def ease_of(spec: Json) -> tuple[object, ...]:
    """Sorts the pods that are hardest to place first."""
    demand = demand_of(spec)
    confined = spec.get("nodeSelector") or placement.node_terms(spec)
    return "nodeName" not in spec, not confined, -demand.get("cpu", 0), -demand.get("memory", 0)


def awaits_volume(pod: Json) -> bool:
    return any(words in condition_of(pod, "PodScheduled").get("message", "") for words in _PASSING_VERDICTS)


def _is_gated(pod: Json) -> bool:
    return {"name": GATE} in (pod["spec"].get("schedulingGates") or ())


def _was_turned_back(pod: Json) -> bool:
    return NOT_ITS_TURN in condition_of(pod, "PodScheduled").get("message", "")
