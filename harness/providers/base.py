"""What every provider offers the rest of the harness."""

from __future__ import annotations

import socket
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from harness.capability import Capability
from harness.errors import Unsupported

if TYPE_CHECKING:
    from harness.providers.profile import Profile


@dataclass(frozen=True, kw_only=True)
class ClusterRequest:
    """The user's wishes, as given on a command line. None leaves the choice to the harness."""

    provider: str | None = None
    profile: str | Profile | None = None
    version: str | None = None
    name: str | None = None
    keep: bool = False  # outlive this process
    kubeconfig: Path | None = None
    context: str | None = None
    disposable: bool = False
    stress_image: str | None = None
    node_image: str | None = None
    binaries: Path | None = None  # a directory with Kubernetes' programs, for native and sim


class RunningCluster(ABC):
    """A cluster that answers, and the handles on its machinery that the Kubernetes API does not give.

    A provider overrides the methods of the capabilities that it has.
    """

    provider: str
    name: str
    kubeconfig: Path
    context: str | None = None
    profile: Profile | None = None  # None when somebody else configured the cluster
    stress_image: str
    simulated: bool = False

    @abstractmethod
    def lacks(self, capability: Capability) -> str | None:
        """Why the capability is missing, in words fit for a skip; None when it is there."""

    @abstractmethod
    def down(self) -> None:
        """Remove all that the harness made for this cluster. Safe to call twice."""

    def logs(self, lines: int) -> dict[str, str]:
        """The end of each component's log, by names such as `kube-scheduler` and `worker-1/kubelet`."""
        return {}

    def load_image(self, archive: Path) -> None:
        """Put an OCI archive on every worker, safe from the kubelet's image collection."""
        self._refuse(Capability.LOCAL_IMAGES)

    def listen(self) -> socket.socket:
        """A listening TCP socket whose `getsockname()` the API server can connect to."""
        self._refuse(Capability.CALLBACKS)

    def inside_network(self, command: Sequence[str]) -> list[str]:
        """Wrap a local command so that it can reach pod, Service and node addresses."""
        self._refuse(Capability.CLUSTER_NETWORK)

    def set_component(self, component: str, *, running: bool) -> None:
        """Kill or start `kube-apiserver`, `kube-scheduler` or `kube-controller-manager`. Idempotent."""
        self._refuse(Capability.COMPONENT_CONTROL)

    def set_kubelet(self, node: str, *, running: bool) -> None:
        """Kill or start a node's kubelet, leaving its containers alone. Idempotent."""
        self._refuse(Capability.NODE_CONTROL)

    def set_node(self, node: str, *, running: bool) -> None:
        """Cut a node's power, containers and all, or boot it again. Idempotent."""
        self._refuse(Capability.NODE_CONTROL)

    def set_link(self, node: str, *, connected: bool) -> None:
        """Unplug a node from the network, or plug it back in. Idempotent."""
        self._refuse(Capability.NODE_CONTROL)

    def kill_container(self, node: str, container: str) -> None:
        """Send SIGKILL to a container, by its runtime's id."""
        self._refuse(Capability.NODE_CONTROL)

    def _refuse(self, capability: Capability) -> NoReturn:
        raise Unsupported(self.lacks(capability) or f"the {self.provider} provider has no {capability}")
