"""The kubelets' part, played in turns.

Pods start and stop only while the controllers have nothing left to do. That stands for the seconds which real
pods take, so an outcome never depends on a simulated pod winning a race that a real one would lose.
"""

import time
from collections import defaultdict
from collections.abc import Sequence

from harness.kube import Json
from harness.kube.objects import controller_of, dig, has_condition, uid_of
from harness.kube.pods import is_finished, node_of, sidecars_of, total
from harness.kube.quantity import Amounts, parse_amounts
from harness.providers.sim.script import TERMINATED
from harness.providers.sim.status import Container, status_patch, timestamp
from harness.rehearse.simulation.chance import draw, family_of
from harness.rehearse.simulation.connection import Connection
from harness.rehearse.simulation.kubelets import JOB_BACKOFF_SECONDS, Kubelets, belongs_to_a_job
from harness.rehearse.simulation.surges import held_back
from harness.rehearse.simulation.view import order_of
from harness.rehearse.simulation.volumes import attachable

_EPOCH = 1_700_000_000
_STOPPED = Container(ready=False, exit_code=TERMINATED)


class SimulatedKubelets(Kubelets):
    """Every pod starts in a second of its own, so the scheduler never finds two victims equally young."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._seed = connection.callbacks.seed if connection.callbacks else 0
        self._ages: dict[str, int] = {}  # the order in which pods started, by uid

    def turn(self) -> bool:
        view = self._view
        stranded = [pod for pod in view.unstarted.values() if _was_scheduled(pod) and not self._node(pod)]
        stopping, starting = self._stopping(), self._starting()
        self._connection.each(self._stop, stopping)
        self._connection.each(self._collect, stranded)
        self._connection.each(self.restore, starting)
        return bool(stopping or stranded or starting)

    def acknowledge(self) -> None:
        def stamp(pod: Json) -> None:
            started = {"status": {"startTime": self._start_time(pod)}}
            self._connection.patch_if_there(pod, started, subresource="status")

        new = [pod for pod in self._view.unstarted.values() if uid_of(pod) not in self._ages]
        self._connection.each(stamp, self._aged(new))

    def between_turns(self) -> None:
        """The Job controller dates a failure within a second, so its pods are stopped at once."""
        self._connection.each(self._stop, filter(belongs_to_a_job, self._stoppable()))

    def recall(self, pods: Sequence[Json]) -> None:
        for pod in pods:
            self._ages.setdefault(uid_of(pod), len(self._ages))

    def restore(self, pod: Json, *, ready: bool = True) -> None:
        self._report(pod, Container(ready=ready), _EPOCH)

    def _stopping(self) -> list[Json]:
        """Pods that have preempted get their nodes one node at a time, or they would race for the first.

        Where several wait, they get one victim at a time: the scheduler may look between any two deletions.
        """
        nominated = [
            *filter(None, (dig(pod, "status", "nominatedNodeName") for pod in self._view.unbound.values()))
        ]
        stoppable = self._stoppable()
        first = min({*nominated} & {*map(node_of, stoppable)}, default=None)
        due = [pod for pod in stoppable if first in (None, node_of(pod))]
        return self._aged(due)[:1] if first and len(nominated) > 1 else due

    def _starting(self) -> list[Json]:
        """Which old pods a ReplicaSet removes depends on how many at once, so a rollout gets one a turn."""
        view, starting = self._view, []
        rolling: dict[str, bool] = {}
        for pod in self._aged(self._startable()):
            workload = view.workload(pod)
            if not rolling.get(uid_of(workload)):
                starting.append(pod)
            if workload["kind"] == "Deployment" and uid_of(workload) not in rolling:
                rolling[uid_of(workload)] = (
                    sum(bool(each["spec"]["replicas"]) for each in view.children(workload)) > 1
                )
        return starting

    def _aged(self, pods: list[Json]) -> list[Json]:
        ordered = sorted(
            pods, key=lambda pod: (draw(self._seed, family_of(pod), node_of(pod)), order_of(pod))
        )
        self.recall(ordered)
        return sorted(ordered, key=lambda pod: self._ages[uid_of(pod)])

    def _start_time(self, pod: Json) -> str:
        return timestamp(_EPOCH + self._ages.get(uid_of(pod), 0))

    def _stop(self, pod: Json) -> None:
        if belongs_to_a_job(pod) and not is_finished(pod):
            self._report(pod, _STOPPED, time.time() - JOB_BACKOFF_SECONDS)
        self._remove(pod)

    def _report(self, pod: Json, state: Container, now: float) -> None:
        stopped = sidecars_of(pod["spec"]) if state is _STOPPED else ()
        containers = {container["name"]: state for container in (*pod["spec"]["containers"], *stopped)}
        started = self._start_time(pod)
        change = status_patch(pod | {"status": pod["status"] | {"startTime": started}}, containers, now)
        if dig(controller_of(pod), "kind") in ("ReplicaSet", "ReplicationController"):
            # All became Ready at the epoch, so this is its last rule before chance: the youngest goes first.
            change["status"]["containerStatuses"][0]["restartCount"] = self._ages.get(uid_of(pod), 0)
        self._connection.patch_if_there(pod, change, subresource="status")

    def _node(self, pod: Json) -> Json | None:
        return self._view.node(node_of(pod) or "")

    def _stoppable(self) -> list[Json]:
        return list(filter(self._is_attended, self._view.terminating.values()))

    def _startable(self) -> list[Json]:
        """A pod that names its node bypasses the scheduler. It stays Pending if it does not fit."""
        view = self._view
        held = held_back(view)
        pods = [
            pod
            for uid, pod in view.unstarted.items()
            if uid not in held and self._node(pod) and self._is_attended(pod)
        ]
        startable = [pod for pod in pods if _was_scheduled(pod)]
        pinned: defaultdict[str, list[Json]] = defaultdict(list)
        for pod in pods:
            if not _was_scheduled(pod):
                pinned[node_of(pod) or ""].append(pod)
        for node, waiting in pinned.items():
            allocatable = parse_amounts(dig(view.node(node), "status", "allocatable"))
            taken: Amounts = total(
                view.requests(pod) for pod in view.pods_on[node].values() if pod not in waiting
            )
            for pod in waiting:
                wanted = total([taken, view.requests(pod)])
                if all(wanted[resource] <= allocatable.get(resource, 0) for resource in view.requests(pod)):
                    startable.append(pod)
                    taken = wanted
        return attachable(view, startable)


def _was_scheduled(pod: Json) -> bool:
    return has_condition(pod, "PodScheduled")
