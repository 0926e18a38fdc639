"""What a rehearsal needs of kubelets. turns.py has the simulated ones, and live/ the real ones."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence

from harness.kube import Json
from harness.kube.nodes import is_unreachable
from harness.kube.objects import controller_of, dig, name_of, uid_of
from harness.kube.pods import is_finished, node_of
from harness.providers.sim.status import collection_patch
from harness.rehearse.simulation.connection import Connection

# A Job waits up to ten minutes after a pod's end before it replaces it. An end dated earlier skips the wait.
JOB_BACKOFF_SECONDS = 3600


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
        self._connection.each(self._collect, self._view.pods_on[name_of(node)].values())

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

    def _collect(self, pod: Json) -> None:
        """As the pod garbage collector does once a node has gone. Only a Job reads how its pod ended."""
        if belongs_to_a_job(pod) and not is_finished(pod):
            ending = collection_patch(unready_since=time.time() - JOB_BACKOFF_SECONDS)
            self._connection.patch_if_there(pod, ending, subresource="status")
        self._remove(pod)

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


def belongs_to_a_job(pod: Json) -> bool:
    return bool(dig(controller_of(pod), "kind") == "Job")
