"""The kubelets' part, played in turns.

Pods start and stop only while the controllers have nothing left to do. That stands for the seconds which real
pods take, so an outcome never depends on a simulated pod winning a race that a real one would lose.
"""

import time
from collections import defaultdict

from harness.kube import Json
from harness.kube.objects import controller_of, dig, has_condition
from harness.kube.pods import is_finished, node_of, total
from harness.kube.quantity import Amounts, parse_amounts
from harness.providers.sim.script import TERMINATED
from harness.providers.sim.status import Container, status_patch
from harness.rehearse.simulation.kubelets import Kubelets
from harness.rehearse.simulation.surges import held_back
from harness.rehearse.simulation.volumes import attachable

# A Job waits up to ten minutes after a pod's end before it replaces it. An end dated earlier skips the wait.
_JOB_BACKOFF_SECONDS = 3600
_STOPPED = Container(ready=False, exit_code=TERMINATED)


class SimulatedKubelets(Kubelets):
    def turn(self) -> bool:
        view = self._view
        stranded = [pod for pod in view.unstarted.values() if _was_scheduled(pod) and not self._node(pod)]
        stopping, starting = [*self._stoppable(), *stranded], self._startable()
        self._connection.each(self._remove, stopping)
        self._connection.each(self.restore, starting)
        return bool(stopping or starting)

    def between_turns(self) -> None:
        """The Job controller dates a failure within a second, so its pods are stopped at once."""
        self._connection.each(self._remove, filter(_belongs_to_a_job, self._stoppable()))

    def restore(self, pod: Json, *, ready: bool = True) -> None:
        self._report(pod, Container(ready=ready), time.time())

    def _remove(self, pod: Json) -> None:
        if _belongs_to_a_job(pod) and not is_finished(pod):
            self._report(pod, _STOPPED, time.time() - _JOB_BACKOFF_SECONDS)
        super()._remove(pod)

    def _report(self, pod: Json, state: Container, now: float) -> None:
        containers = {container["name"]: state for container in pod["spec"]["containers"]}
        self._connection.patch_if_there(pod, status_patch(pod, containers, now), subresource="status")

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


def _belongs_to_a_job(pod: Json) -> bool:
    return bool(dig(controller_of(pod), "kind") == "Job")
