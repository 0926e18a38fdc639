"""What a rehearsal needs of kubelets. Those here run by themselves; turns.py has those that take turns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from harness.errors import Inconclusive
from harness.kube import Json
from harness.kube.nodes import is_unreachable
from harness.kube.objects import name_of, uid_of
from harness.kube.pods import is_finished, is_ready, node_of
from harness.providers import RunningCluster
from harness.providers.sim.nodes import SIMULATED
from harness.rehearse.simulation.connection import Connection


class Kubelets(ABC):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._view = connection.view

    @abstractmethod
    def turn(self) -> bool:
        """Have the bound pods start and the terminating ones stop. True if there were any."""

    def between_turns(self) -> None:  # noqa: B027
        """Do what cannot wait until the controllers have finished."""

    def acknowledge(self) -> None:  # noqa: B027
        """Give the pods that are bound, but have not started, their start times."""

    def recall(self, pods: Sequence[Json]) -> None:  # noqa: B027
        """Take these pods to have started in this order."""

    def restore(self, pod: Json, *, ready: bool) -> None:  # noqa: B027
        """Give a pod from a snapshot the readiness that it had, where that is ours to decide."""

    def lose(self, node: Json) -> None:
        """The end of a lost machine: its Node is deleted, and its pods after it."""
        self._connection.api.delete(node)
        self._connection.until(f"Node {name_of(node)} to go", lambda: not self._view.current(node))
        self._connection.each(self._remove, self._view.pods_on[name_of(node)].values())

    def fail(self, node: Json) -> None:
        """The machine stops answering. Its Node and pods stay, and nothing starts or stops there again."""
        unknown = {"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown"}
        self._connection.patch(node, {"status": {"conditions": [unknown]}}, subresource="status")
        self._connection.until(f"{name_of(node)} to fail", lambda: is_unreachable(self._view.current(node)))

    def add(self, node: Json) -> None:
        """A new machine joins."""
        self._connection.create(node)

    def _is_attended(self, pod: Json) -> bool:
        return not is_unreachable(self._view.node(node_of(pod) or ""))

    def _remove(self, pod: Json) -> None:
        self._connection.api.delete(pod, grace=0, missing_ok=True)
        self._view.terminating.pop(uid_of(pod), None)

        def removed() -> bool:
            if (current := self._view.current(pod)) is None:
                return True
            # With no finalizer its deletion comes next, and a StatefulSet waits for that.
            metadata = current["metadata"]
            return metadata.get("deletionGracePeriodSeconds") == 0 and bool(metadata.get("finalizers"))

        self._view.await_that(f"Pod {name_of(pod)} to go", removed)


class RunningKubelets(Kubelets):
    """Real kubelets, or the `sim` provider's, which go by the clock. A turn only waits for them."""

    def __init__(self, connection: Connection, cluster: RunningCluster) -> None:
        super().__init__(connection)
        self._cluster = cluster

    def turn(self) -> bool:
        busy = [pod for pods in self._view.pods_on.values() for pod in pods.values() if self._is_busy(pod)]
        busy = list(filter(self._is_attended, busy))
        for pod in busy:
            self._await(pod)
        return bool(busy)

    def lose(self, node: Json) -> None:
        if not self._cluster.simulated:
            self._cluster.set_node(name_of(node), running=False)
        super().lose(node)

    def fail(self, node: Json) -> None:
        if self._cluster.simulated:
            self._connection.patch(node, {"metadata": {"annotations": {SIMULATED: None}}})
        else:
            self._cluster.set_node(name_of(node), running=False)
        super().fail(node)

    def add(self, node: Json) -> None:
        if not self._cluster.simulated:
            raise Inconclusive(f"the {self._cluster.provider} provider cannot add a node")
        super().add(node)

    def _await(self, pod: Json) -> None:
        goal = "stop" if uid_of(pod) in self._view.terminating else "be Ready"
        self._connection.until(f"Pod {name_of(pod)} to {goal}", lambda: not self._is_busy(pod))

    def _is_busy(self, pod: Json) -> bool:
        now = self._view.current(pod)
        return uid_of(pod) in self._view.terminating or not (now is None or is_ready(now) or is_finished(now))
