"""Kill a control-plane component, and start it again after the block."""

import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import ClassVar

from harness.capability import Capability
from harness.cluster import Cluster
from harness.errors import Inconclusive
from harness.faults.fault import Fault, Targets, hold, injected, own_namespace
from harness.faults.reach import any_work
from harness.kube import Json
from harness.kube.builders import pod, replica_set
from harness.kube.objects import condition_of, dig
from harness.undo import Start

SCHEDULER, CONTROLLERS = "kube-scheduler", "kube-controller-manager"
_SILENT_SECONDS = 1  # a component that runs answers within milliseconds


class ComponentRestart(Fault):
    needs = (Capability.COMPONENT_CONTROL,)
    component: ClassVar[str]

    def inject(self, cluster: Cluster) -> Iterator[None]:
        """Keep the component down for the block, which begins once a canary object gets no answer."""
        component, name = self.component, self.name.replace("_", " ")
        canary = Canary(cluster, component)

        def require_silence() -> None:
            if not canary.silence():
                raise Inconclusive(f"the fault did not take effect: {component} still answers")

        with injected(
            cluster,
            name,
            component,
            undo=[Start("component", component)],
            healed=canary.silence,
            _reach=any_work(cluster),
        ):
            cluster.running.set_component(component, running=False)
            require_silence()
            hold(cluster, _SILENT_SECONDS)
            require_silence()
            yield
            require_silence()

    def aim(self, at: Targets) -> AbstractContextManager[None]:
        return self(at.cluster)


class Canary:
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
        if self._component == SCHEDULER:
            return pod(name, spec={"nodeSelector": {"kube-harness.test/nowhere": ""}})
        return replica_set(name, replicas=0)
