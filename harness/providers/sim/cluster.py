"""Starting a cluster of simulated nodes, and what it can and cannot do."""

import socket
import sys
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from harness.capability import Capability
from harness.kube import Api, Json
from harness.kube.nodes import NOT_READY_TAINT, taints_of
from harness.kube.quantity import format_quantity
from harness.kube.stress import STRESS_IMAGE
from harness.providers import lifecycle
from harness.providers.base import ClusterRequest
from harness.providers.controlplane import ControlPlane, start_on_loopback
from harness.providers.controlplane.plane import runs_controller
from harness.providers.profile import Component, Node, Profile, load_profile
from harness.providers.profile.patches import composed
from harness.providers.registry import Home
from harness.providers.sim.nodes import DEFAULT_PODS, NO_HEARTBEATS, SIMULATOR_READY, simulated_node
from harness.providers.supervisor import Program
from harness.tools.binaries import kubernetes_programs

_SIMULATOR = "simulator"
_DEFAULT_MILLICORES = 2000
_OFFERED = (Capability.CLUSTER_WIDE, Capability.CALLBACKS, Capability.COMPONENT_CONTROL)
_NATIVE_ONLY = (Capability.DISK_PRESSURE, Capability.PID_PRESSURE)


class SimulatedCluster(lifecycle.OwnCluster):
    provider = "sim"
    simulated = True
    stress_image = STRESS_IMAGE

    def __init__(self, home: Home, profile: Profile | None) -> None:
        super().__init__(home, profile)
        self._plane = ControlPlane(home)

    def lacks(self, capability: Capability) -> str | None:
        if capability in _OFFERED:
            return None
        others = "native" if capability in _NATIVE_ONLY else "kind or native"
        return f"the nodes are simulated, so there is no {capability}; use the {others} provider"

    def logs(self, lines: int) -> dict[str, str]:
        return self._plane.logs(lines)

    def listen(self) -> socket.socket:
        return socket.create_server(("127.0.0.1", 0))

    def set_component(self, component: str, *, running: bool) -> None:
        self._plane.set_component(component, running=running)


def start(request: ClusterRequest, home: Home) -> SimulatedCluster:
    """With a profile that has no nodes, this is a bare control plane whose caller plays the kubelets."""
    profile = load_profile(request.profile)
    controllers = Component(patch=composed(profile.controller_manager.patch, NO_HEARTBEATS))
    programs = kubernetes_programs(request.version, request.binaries)
    plane = start_on_loopback(home, replace(profile, controller_manager=controllers), programs)
    home.save({"profile": str(profile.path)})
    if profile.nodes:
        plane.supervisor.start(_simulator(plane.kubeconfig))
        with closing(Api(plane.kubeconfig)) as api:
            for node in profile.nodes:
                api.create(_node(node))
            if runs_controller(profile, "node-lifecycle-controller"):
                plane.wait_for(
                    "kube-controller-manager", lambda: not any(map(_is_held_back, api.list("Node")))
                )
        plane.wait_for(_SIMULATOR, lambda: SIMULATOR_READY in plane.supervisor.tail(_SIMULATOR, 100))
    return SimulatedCluster(home, profile)


def attach(home: Home) -> SimulatedCluster:
    path = home.load().get("profile")
    return SimulatedCluster(home, load_profile(path) if path and Path(path).is_file() else None)


def _simulator(kubeconfig: Path) -> Program:
    command = [sys.executable, "-m", "harness.providers.sim.simulator", str(kubeconfig)]
    return Program(_SIMULATOR, command, {"PYTHONPATH": str(Path(__file__).parents[3])})


def _node(node: Node) -> Json:
    allocatable = {
        "cpu": format_quantity(Fraction(node.cpu or _DEFAULT_MILLICORES, 1000)),
        "memory": format_quantity(node.memory, "memory"),
        "ephemeral-storage": format_quantity(node.disk, "storage"),
        "pods": str(node.kubelet.config().get("maxPods", DEFAULT_PODS)),
    }
    return simulated_node(node.name, allocatable, labels=node.labels, taints=node.taints)


def _is_held_back(node: Json) -> bool:
    return any(taint["key"] == NOT_READY_TAINT for taint in taints_of(node))
