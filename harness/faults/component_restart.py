"""Each of these kills a control-plane component, and starts it again after the block."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from harness.capability import Capability
from harness.cluster import Cluster
from harness.errors import Inconclusive
from harness.faults.fault import confirm, fault, hold, injected, own_namespace
from harness.faults.node_health import ailment
from harness.kube import ApiError, Json, Unreachable
from harness.kube.builders import pod, replica_set
from harness.kube.objects import condition_of, dig
from harness.undo import Start

_SCHEDULER, _CONTROLLERS, _API_SERVER = "kube-scheduler", "kube-controller-manager", "kube-apiserver"
_SILENT_SECONDS = 1  # a component that runs answers within milliseconds


@fault(Capability.COMPONENT_CONTROL)
def scheduler_restart(cluster: Cluster) -> Iterator[None]:
    with _silenced(cluster, "scheduler restart", _SCHEDULER):
        yield


@fault(Capability.COMPONENT_CONTROL)
def controller_manager_restart(cluster: Cluster) -> Iterator[None]:
    with _silenced(cluster, "controller manager restart", _CONTROLLERS):
        yield


@fault(Capability.COMPONENT_CONTROL)
def api_server_restart(cluster: Cluster) -> Iterator[None]:
    """Nothing can be asked of the cluster inside the block. It ends once the other components are back."""
    nodes = [node for node in cluster.workers() if not ailment(cluster, node)]
    canaries = [_Canary(cluster, _SCHEDULER), _Canary(cluster, _CONTROLLERS)]

    def still_answers() -> str | None:
        try:
            cluster.api.text("/readyz")
        except (Unreachable, ApiError):
            return None
        return "the API server still answers"

    def healed() -> str | None:
        troubles = [*(canary.silence() for canary in canaries), *(ailment(cluster, node) for node in nodes)]
        return next(filter(None, troubles), None)

    with injected(
        cluster, "API server restart", _API_SERVER, undo=[Start("component", _API_SERVER)], healed=healed
    ):
        cluster.running.set_component(_API_SERVER, running=False)
        confirm(cluster, still_answers)
        yield


@contextmanager
def _silenced(cluster: Cluster, name: str, component: str) -> Iterator[None]:
    canary = _Canary(cluster, component)

    def require_silence() -> None:
        if not canary.silence():
            raise Inconclusive(f"the fault did not take effect: {component} still answers")

    with injected(cluster, name, component, undo=[Start("component", component)], healed=canary.silence):
        cluster.running.set_component(component, running=False)
        require_silence()
        hold(cluster, _SILENT_SECONDS)
        require_silence()
        yield
        require_silence()


class _Canary:
    """A costless object that one component answers: a pod that fits nowhere, or an empty ReplicaSet."""

    def __init__(self, cluster: Cluster, component: str) -> None:
        self._cluster, self._component = cluster, component
        self._namespace = own_namespace(cluster)  # now, since making it takes the controller manager
        self._sent: Json | None = None
        self._answered = False

    def silence(self) -> str | None:
        """Send the canary if that is still to do, and say so while it has no answer."""
        if not self._answered:
            self._sent = self._sent or self._namespace.create(self._manifest())
            seen = self._cluster.api.refresh(self._sent)
            if not (condition_of(seen, "PodScheduled") or dig(seen, "status", "observedGeneration")):
                return f"{self._component} does not answer"
            self._cluster.api.delete(seen, missing_ok=True)
            self._answered = True
        return None

    def _manifest(self) -> Json:
        name = f"canary-{secrets.token_hex(3)}"
        if self._component == _SCHEDULER:
            return pod(name, spec={"nodeSelector": {"kube-harness.test/nowhere": ""}})
        return replica_set(name, replicas=0)
