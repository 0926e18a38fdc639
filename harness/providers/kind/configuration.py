"""A profile as a kind configuration, with the files that its nodes mount."""

import json
from dataclasses import dataclass
from typing import Any

from harness.errors import HarnessError
from harness.kube.objects import Json
from harness.providers.kind.engine import Engine
from harness.providers.profile import Component, Node, Profile
from harness.providers.registry import Home

MOST_WORKERS = 20

_SETTINGS = "/etc/kube-harness"
_REQUESTS_PER_SECOND = 1000
_BY_SIGNAL = ("evictionHard", "evictionSoft", "evictionSoftGracePeriod", "evictionMinimumReclaim")
# A node's disk is the host's. Naming these also keeps the kubelet from falling back on its defaults.
_NO_DISK_THRESHOLDS = {"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%"}


@dataclass(frozen=True)
class Translation:
    profile: Profile
    home: Home
    engine: Engine

    def configuration(self) -> Json:
        if len(self.profile.nodes) > MOST_WORKERS:
            raise HarnessError(
                f"{self.profile.path}: nodes: kind runs at most {MOST_WORKERS}; lower the count or use sim"
            )
        control_plane = {
            "role": "control-plane",
            "extraMounts": [self._mount("control-plane", _SETTINGS)],
        }
        return {
            "kind": "Cluster",
            "apiVersion": "kind.x-k8s.io/v1alpha4",
            "nodes": [control_plane, *map(self._worker, self.profile.nodes)],
            "kubeadmConfigPatches": [json.dumps(patch) for patch in self._cluster_patches()],
        }

    def _cluster_patches(self) -> list[Json]:
        controllers = {
            "leader-elect": False,
            "kube-api-qps": _REQUESTS_PER_SECOND,
            "kube-api-burst": _REQUESTS_PER_SECOND,
        }
        cluster = {
            "etcd": {"local": {"extraArgs": self.profile.etcd.flags({"unsafe-no-fsync": True})}},
            "apiServer": self._api_server(),
            "scheduler": self._scheduler(),
            "controllerManager": {"extraArgs": self.profile.controller_manager.flags(controllers)},
        }
        # The control plane's own kubelet is left as kind has it, but must report as often as the others.
        lease = {key: value for key, value in self.profile.kubelet.config().items() if "nodeLease" in key}
        return [
            {"kind": "ClusterConfiguration", **cluster},
            {"kind": "KubeletConfiguration", **lease},
            {**self.profile.kube_proxy.config(), "kind": "KubeProxyConfiguration"},
        ]

    def _api_server(self) -> Json:
        flags = {}
        if admission := self.profile.api_server.admission_configuration():
            flags["admission-control-config-file"] = self._setting(
                "control-plane", "admission.json", admission
            )
        return _with_settings(self.profile.api_server, flags)

    def _scheduler(self) -> Json:
        defaults = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {
                "kubeconfig": "/etc/kubernetes/scheduler.conf",
                "qps": _REQUESTS_PER_SECOND,
                "burst": _REQUESTS_PER_SECOND,
            },
        }
        file = self._setting("control-plane", "scheduler.json", self.profile.scheduler.config(defaults))
        return _with_settings(self.profile.scheduler, {"config": file, "leader-elect": False})

    def _worker(self, node: Node) -> Json:
        # kubeadm gives every kubelet one configuration; only its patches can tell nodes apart.
        changes = [
            {"op": "add", "path": f"/{key}", "value": value} for key, value in self._kubelet(node).items()
        ]
        self._setting(node.name, "kubeletconfiguration+json.json", changes)
        join = {
            "kind": "JoinConfiguration",
            "patches": {"directory": _SETTINGS},
            "nodeRegistration": {
                "name": node.name,
                "taints": list(node.taints),
                "kubeletExtraArgs": node.kubelet.flags(),
            },
        }
        mounts = [self._mount(node.name, _SETTINGS)]
        # In a user namespace, a covered /proc file would stop pods mounting /proc.
        if not self.engine.rootless:
            self.home.write(f"nodes/{node.name}.meminfo", _meminfo(node.memory))
            mounts.append(self._mount(f"{node.name}.meminfo", "/proc/meminfo"))
        return {"role": "worker", "extraMounts": mounts, "kubeadmConfigPatches": [json.dumps(join)]}

    def _kubelet(self, node: Node) -> Json:
        defaults = {}
        if node.cpu is not None:
            spare = self.engine.cores * 1000 - node.cpu
            if spare < 0:
                raise HarnessError(
                    f"{self.profile.path}: {node.name} is to have {node.cpu}m of cpu, and the engine "
                    f"has {self.engine.cores} cores; lower `cpu` or use sim"
                )
            defaults["systemReserved"] = {"cpu": f"{spare}m"}
        config = node.kubelet.config(defaults)
        for key in config.keys() & _BY_SIGNAL:
            config[key] = {
                signal: value for signal, value in config[key].items() if "memory" in signal.lower()
            }
        config["evictionHard"] = config.get("evictionHard", {}) | _NO_DISK_THRESHOLDS
        if self.engine.rootless:  # the node would judge the whole host's memory
            config = {key: value for key, value in config.items() if key not in _BY_SIGNAL}
        return config

    def _setting(self, node: str, name: str, content: Any) -> str:
        """Write a file for a node, and give the path at which the node sees it."""
        self.home.write(f"nodes/{node}/{name}", json.dumps(content))
        return f"{_SETTINGS}/{name}"

    def _mount(self, source: str, target: str) -> Json:
        return {"hostPath": str(self.home.path / "nodes" / source), "containerPath": target, "readOnly": True}


def _with_settings(component: Component, flags: Json) -> Json:
    volume = {"name": "settings", "hostPath": _SETTINGS, "mountPath": _SETTINGS, "readOnly": True}
    return {"extraArgs": component.flags(flags), "extraVolumes": [volume]}


def _meminfo(memory: int) -> str:
    """The kubelet takes a node's capacity from MemTotal, and its usage from the node's own cgroup."""
    kibibytes = memory // 1024
    amounts = {"MemTotal": kibibytes, "MemFree": kibibytes, "MemAvailable": kibibytes}
    amounts |= dict.fromkeys(("Buffers", "Cached", "SwapTotal", "SwapFree"), 0)
    return "".join(f"{name}: {amount} kB\n" for name, amount in amounts.items())
