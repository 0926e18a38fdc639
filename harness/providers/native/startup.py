"""The order of a start. The API server takes longest, so the nodes are built while it comes up."""

import json
import socket
from contextlib import closing
from dataclasses import asdict

from harness.errors import HarnessError
from harness.images import pause_archive, stress_archive
from harness.kube.nodes import NOT_READY_TAINT
from harness.kube.objects import has_condition
from harness.polling import wait_until
from harness.providers.base import ClusterRequest
from harness.providers.controlplane import ApiAddress
from harness.providers.controlplane.identities import KUBELET_CLIENT
from harness.providers.controlplane.plane import runs_controller
from harness.providers.controlplane.probe import Probe
from harness.providers.native import host, network, provisioning
from harness.providers.native.cluster import NativeCluster
from harness.providers.native.node import NativeNode
from harness.providers.native.toolbox import Toolbox, gather, warm
from harness.providers.profile import Profile, load_profile
from harness.providers.registry import Home
from harness.providers.supervisor import Supervisor
from harness.tools.binaries import kubernetes_programs

_LEASE_NAMESPACE = "kube-node-lease"

_KUBELET_ACCESS = {
    "metadata": {"name": "kube-apiserver-to-kubelets"},
    "roleRef": {
        "apiGroup": "rbac.authorization.k8s.io",
        "kind": "ClusterRole",
        "name": "system:kubelet-api-admin",
    },
    "subjects": [{"kind": "User", "name": KUBELET_CLIENT}],
}


def start(request: ClusterRequest, home: Home) -> NativeCluster:
    profile = load_profile(request.profile)
    _refuse_what_cannot_be_built(profile)
    toolbox = gather(request.version, request.binaries)
    images = [pause_archive(), stress_archive()]
    names = [node.name for node in profile.nodes]
    home.save({"toolbox": asdict(toolbox), "nodes": names, "lowers_oom_scores": host.can_lower_oom_scores()})
    cluster = NativeCluster(home, profile)
    plane = cluster.plane

    programs = kubernetes_programs(request.version, request.binaries)
    components = plane.launch(profile, programs, _launch_hub(home, toolbox, len(names)))
    warm(toolbox)
    for node in profile.nodes:
        provisioning.provision(node, cluster.nodes[node.name].place, components, toolbox)

    def boot(node: NativeNode) -> None:
        node.power_on()
        for image in images:
            node.load_image(image)

    cluster.on_every_node(boot)
    with closing(plane.probe()) as probe:
        # The API server answers a second or two before its roles exist, and kubelets need none.
        plane.wait_for("kube-apiserver", lambda: probe.get(f"/api/v1/namespaces/{_LEASE_NAMESPACE}"))
        for node in profile.nodes:
            probe.create("/api/v1/nodes", provisioning.node_object(node, cluster.nodes[node.name].place))
            cluster.set_kubelet(node.name, running=True)
        plane.start_controllers()
        plane.supervisor.start(network.kube_proxy(components, toolbox))
        probe.create("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", _KUBELET_ACCESS)
        for name in names:
            _wait_until_schedulable(cluster, cluster.nodes[name], profile, probe)
    plane.wait_until_logged("kube-proxy", "Starting service config controller")
    plane.wait_until_working(profile)
    return cluster


def _refuse_what_cannot_be_built(profile: Profile) -> None:
    if not 1 <= len(profile.nodes) <= network.MOST_NODES:
        raise HarnessError(
            f"{profile.path}: nodes: the native provider runs 1 to {network.MOST_NODES} nodes, "
            f"not {len(profile.nodes)}. Change the count, or use the sim provider"
        )
    if (mode := profile.kube_proxy.config().get("mode", "nftables")) != "nftables":
        raise HarnessError(
            f"{profile.path}: kubeProxy.config.mode: the native provider runs nftables, not {mode!r}. "
            "Remove the key, or use the kind provider"
        )
    for node in profile.nodes:
        if (node.cpu or 0) > provisioning.host_millicores():
            raise HarnessError(
                f"{profile.path}: nodes: {node.name} asks for {node.cpu}m of cpu, and this machine has "
                f"{provisioning.host_millicores()}m. Ask for less, or use the sim provider"
            )


def _launch_hub(home: Home, toolbox: Toolbox, nodes: int) -> ApiAddress:
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as door:
        name = f"{home.name}-{home.token}"
        isolation = {"cgroup": name, "door": door.fileno(), "ip": toolbox.programs["ip"]}
        Supervisor(home).launch(
            {"isolation": isolation | network.hub_settings(nodes)},
            descriptors=[door.fileno()],
            environment=provisioning.interpreter_environment(toolbox),
            wrapper=host.scope_command(name),
        )
        return ApiAddress(port=network.API_PORT, host_port=door.getsockname()[1], node_address=network.HUB)


def _wait_until_schedulable(cluster: NativeCluster, node: NativeNode, profile: Profile, probe: Probe) -> None:
    path = f"/api/v1/nodes/{node.name}"

    def schedulable() -> bool:
        seen = json.loads(probe.get(path) or "{}")
        if not has_condition(seen, "Ready"):
            return False
        taints = seen["spec"].get("taints", [])
        others = [taint for taint in taints if taint["key"] != NOT_READY_TAINT]
        if others != taints and not runs_controller(profile, "node-lifecycle-controller"):
            probe.patch(path, {"spec": {"taints": others}})  # nobody else would
        return len(others) == len(taints)

    def check() -> None:
        cluster.plane.supervisor.check()
        node.init.check()

    wait_until(schedulable, f"{node.name} to be Ready", check, lambda: node.init.last_words("kubelet"))
