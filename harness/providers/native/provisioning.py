"""All that is written for a node before its first boot: its disk, credentials and programs' settings."""

import json
import os
import resource
import secrets
import subprocess
from pathlib import Path
from typing import Any

from harness.clock import scaled
from harness.errors import HarnessError
from harness.images import PAUSE_IMAGE, STRESS_IMAGE
from harness.providers.controlplane.components import Components
from harness.providers.controlplane.identities import write_credential, write_kubeconfig
from harness.providers.daemon.filesystem import DISK, SHARED_DIRECTORY, STATIC_PODS
from harness.providers.existing import HOLDS_STRESS_IMAGE
from harness.providers.native import host, network
from harness.providers.native.toolbox import Toolbox
from harness.providers.profile import Node
from harness.providers.registry import write_private
from harness.providers.supervisor import Program, Supervisor, daemon_command

CONTAINERD_SOCKET = "/run/containerd/containerd.sock"
# Few enough that a pod can use them up in seconds, and on a small disk still above the default threshold.
_BYTES_PER_INODE = 65536
_FEWEST_INODES = 32768

_CONTAINERD = """\
version = 2
disabled_plugins = [
  "io.containerd.internal.v1.opt",
  "io.containerd.snapshotter.v1.aufs",  # its probe loads a kernel module
  "io.containerd.snapshotter.v1.zfs",
]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
restrict_oom_score_adj = {restrict}
disable_apparmor = true
stats_collect_period = 1

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = {cni_plugins}
conf_dir = "{shared}/cni"
"""


def provision(node: Node, place: network.Place, components: Components, toolbox: Toolbox) -> None:
    home = components.home
    init = Supervisor(home, node.name)
    write_private(init.directory / "cni/pods.conflist", json.dumps(network.pod_network(place)))
    _format_disk(init.directory / DISK, node.disk, toolbox)
    _write_credentials(init.directory, node, place, components)
    init.define(_containerd(init.directory, toolbox))
    init.define(_kubelet(init.directory, node, place, toolbox))
    boot = {
        "name": node.name,
        "memory": node.memory,
        "pids": node.pids,
        "machine_id": secrets.token_hex(16),
        "borrowed": toolbox.directories,
        "ip": toolbox.programs["ip"],
        "timeout": scaled(30),
        **network.node_settings(place, len(components.profile.nodes)),
    }
    environment = toolbox.environment | interpreter_environment(toolbox)
    Supervisor(home).define(Program(power_switch(node.name), daemon_command("node", boot), environment))


def power_switch(node: str) -> str:
    """The name of the program that a node lives and dies with."""
    return f"{node}.boot"


def node_object(node: Node, place: network.Place) -> dict[str, Any]:
    """Registered ahead of the kubelet, which may not give itself every label."""
    return {
        "metadata": {
            "name": node.name,
            "labels": dict(node.labels),
            "annotations": {HOLDS_STRESS_IMAGE: STRESS_IMAGE},
        },
        "spec": {"taints": [dict(taint) for taint in node.taints]},
        "status": {"addresses": [{"type": "InternalIP", "address": place.address}]},
    }


def interpreter_environment(toolbox: Toolbox) -> dict[str, str]:
    """Some builds of Python find their own library through LD_LIBRARY_PATH alone."""
    paths = [os.environ.get("LD_LIBRARY_PATH"), toolbox.environment.get("LD_LIBRARY_PATH")]
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, paths))} if any(paths) else {}


def _format_disk(image: Path, size: int, toolbox: Toolbox) -> None:
    image.touch(mode=0o600)
    os.truncate(image, size)
    # No journal is needed: even a node's power cut ends in a clean unmount.
    options = [
        "-q",
        "-F",
        "-b4096",
        "-m0",
        f"-N{max(_FEWEST_INODES, size // _BYTES_PER_INODE)}",
        "-O^has_journal",
        "-Enodiscard,lazy_itable_init",
    ]
    command = [toolbox.programs["mkfs.ext4"], *options, str(image)]
    result = subprocess.run(command, env=toolbox.environment, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise HarnessError(f"mkfs.ext4 could not make the disk {image}: {result.stderr.strip()}")


def _write_credentials(directory: Path, node: Node, place: network.Place, components: Components) -> None:
    authority = components.authority
    write_private(directory / "ca.crt", authority.certificate)
    identity = authority.issue(f"system:node:{node.name}", ["system:nodes"], [node.name, place.address])
    write_credential(directory / "kubelet", identity)
    server = f"https://{network.HUB}:{network.API_PORT}"
    write_kubeconfig(
        directory / "kubeconfig",
        cluster=components.home.name,
        server=server,
        authority=authority,
        user=identity,
    )


def _containerd(directory: Path, toolbox: Toolbox) -> Program:
    settings = _CONTAINERD.format(
        pause=PAUSE_IMAGE,
        restrict=json.dumps(not host.can_lower_oom_scores()),
        cni_plugins=json.dumps(toolbox.cni_plugins, ensure_ascii=False),
        shared=SHARED_DIRECTORY,
    )
    write_private(directory / "containerd.toml", settings)
    command = [toolbox.programs["containerd"], "--config", f"{SHARED_DIRECTORY}/containerd.toml"]
    return Program("containerd", command, toolbox.environment)


def _kubelet(directory: Path, node: Node, place: network.Place, toolbox: Toolbox) -> Program:
    config: dict[str, Any] = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": f"{SHARED_DIRECTORY}/ca.crt"}},
        "tlsCertFile": f"{SHARED_DIRECTORY}/kubelet.crt",
        "tlsPrivateKeyFile": f"{SHARED_DIRECTORY}/kubelet.key",
        "containerRuntimeEndpoint": f"unix://{CONTAINERD_SOCKET}",
        "cgroupDriver": "cgroupfs",
        "failSwapOn": False,
        "failCgroupV1": False,
        "oomScoreAdj": -999 if host.can_lower_oom_scores() else 0,
        "maxOpenFiles": min(1_000_000, resource.getrlimit(resource.RLIMIT_NOFILE)[1]),
        "makeIPTablesUtilChains": False,
        "healthzPort": 0,
        "resolvConf": "",
        "clusterDNS": ["10.96.0.10"],  # nothing answers there; without one, every pod gets a warning
        "clusterDomain": "cluster.local",
        "staticPodPath": f"/{STATIC_PODS}",
        "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        # Nothing can be pulled again, and containerd before 1.6.22 ignores the label that pins an image.
        "imageMinimumGCAge": "87600h",
    }
    if node.cpu is not None:
        config["systemReserved"] = {"cpu": f"{host_millicores() - node.cpu}m"}
    write_private(directory / "kubelet.json", json.dumps(node.kubelet.config(config)))
    flags = {
        "config": SHARED_DIRECTORY / "kubelet.json",
        "kubeconfig": SHARED_DIRECTORY / "kubeconfig",
        "node-ip": place.address,
    }
    return Program(
        "kubelet", [toolbox.programs["kubelet"], *node.kubelet.arguments(flags)], toolbox.environment
    )


def host_millicores() -> int:
    return 1000 * (os.cpu_count() or 1)
