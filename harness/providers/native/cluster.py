"""A running native cluster. It keeps nothing in memory that another process could not read from its home."""

import socket
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.capability import Capability
from harness.errors import HarnessError
from harness.images import STRESS_IMAGE
from harness.providers import controlplane, lifecycle
from harness.providers.native import network
from harness.providers.native.node import NativeNode, wait_until_released
from harness.providers.native.toolbox import Toolbox
from harness.providers.profile import Profile
from harness.providers.registry import Home


class NativeCluster(lifecycle.OwnCluster):
    provider = "native"
    stress_image = STRESS_IMAGE

    def __init__(self, home: Home, profile: Profile | None) -> None:
        super().__init__(home, profile)
        state = home.load()
        self.plane = controlplane.ControlPlane(home)
        self._toolbox = Toolbox(**state["toolbox"])
        self._lowers_oom_scores = state["lowers_oom_scores"]
        self.nodes = {
            name: NativeNode(home, name, network.Place(number), self._toolbox)
            for number, name in enumerate(state["nodes"], start=1)
        }

    def lacks(self, capability: Capability) -> str | None:
        if capability is Capability.NEGATIVE_OOM_SCORE and not self._lowers_oom_scores:
            return "root on this machine lacks CAP_SYS_RESOURCE, so no process can get a negative OOM score"
        return None

    def logs(self, lines: int) -> dict[str, str]:
        logs = self.plane.logs(lines)
        for node in self.nodes.values():
            logs |= node.init.logs(lines)
        return logs

    def load_image(self, archive: Path) -> None:
        self.on_every_node(lambda node: node.load_image(archive))

    def listen(self) -> socket.socket:
        return self.plane.supervisor.listen()

    def inside_network(self, command: Sequence[str]) -> list[str]:
        hub = f"/proc/{self.plane.supervisor.pid}/ns/net"
        return [self._toolbox.programs["nsenter"], f"--net={hub}", "--", *command]

    def set_component(self, component: str, *, running: bool) -> None:
        self.plane.set_component(component, running=running)

    def set_kubelet(self, node: str, *, running: bool) -> None:
        self._node(node).set_kubelet(running=running)

    def set_node(self, node: str, *, running: bool) -> None:
        if running:
            self._node(node).power_on()
            self._node(node).set_kubelet(running=True)
        else:
            self._node(node).power_off()

    def set_link(self, node: str, *, connected: bool) -> None:
        self._node(node).set_link(connected=connected)

    def kill_container(self, node: str, container: str) -> None:
        self._node(node).kill_container(container)

    def on_every_node(self, action: Callable[[NativeNode], None]) -> None:
        pool = ThreadPoolExecutor()
        try:
            list(pool.map(action, self.nodes.values()))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for a slow node

    def _node(self, name: str) -> NativeNode:
        if name not in self.nodes:
            raise HarnessError(f"cluster {self.name} has no node {name!r}, only {', '.join(self.nodes)}")
        return self.nodes[name]


def attach(home: Home) -> NativeCluster:
    if not (home.load() and controlplane.ControlPlane(home).supervisor.answers()):
        raise HarnessError(
            f"cluster {home.name!r} is not running: "
            f"remove its remains with `kube-harness down --name {home.name}`"
        )
    return NativeCluster(home, None)


def remove(home: Home) -> None:
    controlplane.remove(home)
    wait_until_released(home)
