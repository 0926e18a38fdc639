"""A running kind cluster, and the handles that its engine gives."""

import os
import platform
import shutil
import socket
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from harness.capability import Capability
from harness.errors import HarnessError
from harness.polling import UNHURRIED, wait_until
from harness.providers import lifecycle
from harness.providers.kind import images, scripts
from harness.providers.kind.engine import Engine
from harness.providers.profile import Profile
from harness.providers.registry import Home

_COMPONENTS = ("kube-apiserver", "kube-scheduler", "kube-controller-manager")
_SHARED_WITH_HOST = (
    "kind's nodes share the host's {0}, so the host would run short too; use the native provider"
)


class KindCluster(lifecycle.OwnCluster):
    provider = "kind"

    def __init__(self, home: Home, profile: Profile | None) -> None:
        super().__init__(home, profile)
        state = home.load()
        self.stress_image = state["stress_image"]
        self._engine = Engine(**state["engine"])
        self._containers: dict[str, str] = state["containers"]  # by node
        self._control_planes: list[str] = state["control_planes"]
        self._unconfined_memory: str | None = state["unconfined_memory"]

    def lacks(self, capability: Capability) -> str | None:
        match capability:
            case Capability.MEMORY_PRESSURE:
                return self._unconfined_memory
            case Capability.DISK_PRESSURE:
                return _SHARED_WITH_HOST.format("disk")
            case Capability.PID_PRESSURE:
                return _SHARED_WITH_HOST.format("process ids")
            case Capability.NEGATIVE_OOM_SCORE if not self._lowers_oom_scores:
                return "kind's nodes lack CAP_SYS_RESOURCE here, so they cannot lower an OOM score"
            case Capability.LOCAL_IMAGES if platform.system() != "Linux":
                return "an image made of this machine's programs would not run on kind's Linux nodes"
            case Capability.CALLBACKS if self._gateway is None:
                return "kind's nodes cannot call this machine: the engine is in a VM, rootless or firewalled"
            case Capability.CLUSTER_NETWORK if self._network_namespace() is None:
                return "entering kind's network takes root, nsenter and an engine on this very kernel"
        return None

    def logs(self, lines: int) -> dict[str, str]:
        wanted = {name: (self._control_plane, scripts.COMPONENT_LOG, name) for name in ("etcd", *_COMPONENTS)}
        for node in self._workers:
            wanted[f"{node}/kubelet"] = (self._containers[node], scripts.UNIT_LOG, "kubelet")
            wanted[f"{node}/containerd"] = (self._containers[node], scripts.UNIT_LOG, "containerd")
        logs = {}
        for title, (container, script, name) in wanted.items():
            with suppress(HarnessError):  # a stopped node has nothing to tell
                logs[title] = self._engine.shell(container, script, name, str(lines))
        return logs

    def load_image(self, archive: Path) -> None:
        def load(node: str) -> None:
            images.import_archive(self._engine, self._containers[node], archive)

        with ThreadPoolExecutor() as pool:
            list(pool.map(load, self._workers))

    def listen(self) -> socket.socket:
        if self._gateway is None:
            self._refuse(Capability.CALLBACKS)
        return socket.create_server((self._gateway, 0))

    def inside_network(self, command: Sequence[str]) -> list[str]:
        if (namespace := self._network_namespace()) is None:
            self._refuse(Capability.CLUSTER_NETWORK)
        return ["nsenter", f"--net={namespace}", "--", *command]

    def set_component(self, component: str, *, running: bool) -> None:
        if component not in _COMPONENTS:
            raise HarnessError(f"{component!r} is not a component: choose one of {', '.join(_COMPONENTS)}")
        for node in self._control_planes:
            self._set_static_pod(self._containers[node], component, running)

    def set_kubelet(self, node: str, *, running: bool) -> None:
        if self._is_up(node):
            self._engine.shell(
                self._container(node), "systemctl start kubelet" if running else scripts.KILL_KUBELET
            )

    def set_node(self, node: str, *, running: bool) -> None:
        container = self._container(node)
        if running and not self._is_up(node):
            self._engine.run("start", container)
            active = ("exec", container, "systemctl", "is-active", "kubelet")
            wait_until(
                lambda: self._engine.attempt(*active), f"the kubelet of {node} to start", pace=UNHURRIED
            )
        elif not running and self._is_up(node):
            self._engine.run("kill", container)

    def set_link(self, node: str, *, connected: bool) -> None:
        if self._is_up(node):
            self._engine.shell(self._container(node), scripts.PLUG_IN if connected else scripts.UNPLUG)

    def kill_container(self, node: str, container: str) -> None:
        self._engine.run(
            "exec", self._container(node), "ctr", "-n=k8s.io", "tasks", "kill", "-s=KILL", container
        )

    def _set_static_pod(self, container: str, component: str, running: bool) -> None:
        def settled() -> bool:
            tasks = self._engine.shell(container, scripts.RUNNING, component).split()
            for task in [] if running else tasks:
                self._engine.attempt("exec", container, "ctr", "-n=k8s.io", "tasks", "kill", "-s=KILL", task)
            return bool(tasks) == running

        self._engine.shell(
            container, scripts.RESTORE_MANIFEST if running else scripts.PARK_MANIFEST, component
        )
        wait_until(settled, f"{component} to {'start' if running else 'end'}", pace=UNHURRIED)

    def _container(self, node: str) -> str:
        if node not in self._containers:
            raise HarnessError(f"{self.name} has no node {node!r}; it has {', '.join(self._containers)}")
        return self._containers[node]

    def _is_up(self, node: str) -> bool:
        return (
            self._engine.run("inspect", "--format={{.State.Running}}", self._container(node)).strip()
            == "true"
        )

    @property
    def _control_plane(self) -> str:
        return self._containers[self._control_planes[0]]

    @property
    def _workers(self) -> list[str]:
        return [node for node in self._containers if node not in self._control_planes] or self._control_planes

    @cached_property
    def _lowers_oom_scores(self) -> bool:
        return (
            self._engine.attempt("exec", self._control_plane, "sh", "-c", scripts.LOWER_OOM_SCORE) is not None
        )

    @cached_property
    def _gateway(self) -> str | None:
        """This machine's address on the nodes' bridge, once the control plane has been seen to reach it."""
        with suppress(HarnessError, OSError):
            address = self._engine.shell(self._control_plane, scripts.GATEWAY).strip()
            if address:
                with socket.create_server((address, 0)) as trial:
                    self._engine.shell(self._control_plane, scripts.CONNECT, *map(str, trial.getsockname()))
                return address
        return None

    def _network_namespace(self) -> Path | None:
        if os.geteuid() != 0 or not shutil.which("nsenter"):
            return None
        process = Path(
            "/proc", self._engine.run("inspect", "--format={{.State.Pid}}", self._control_plane).strip()
        )
        with suppress(OSError):
            # The id is another kernel's, or another namespace's, unless that process has the node's name.
            if (process / "root/etc/hostname").read_text().strip() == self._control_plane:
                return process / "ns/net"
        return None
