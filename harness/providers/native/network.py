"""The address plan. It is the same for every cluster, because none has a route to anything else.

The hub is the network namespace of the control plane. It holds the bridge that nodes plug into, and the one
kube-proxy, through which every connection to a Service passes.
"""

import json
from dataclasses import dataclass
from typing import Any

from harness.providers.controlplane.components import SERVICE_RANGE, Components
from harness.providers.native.toolbox import Toolbox
from harness.providers.supervisor import Program

HUB = "10.200.0.1"
API_PORT = 6443
BRIDGE = "nodes"
POD_RANGE = "10.244.0.0/16"
MOST_NODES = 200

_SYSCTLS = {
    "ipv4/ip_forward": "1",
    "ipv4/conf/all/send_redirects": "0",
    "ipv4/conf/default/send_redirects": "0",
}


@dataclass(frozen=True)
class Place:
    """A node's place in the network, counted from 1."""

    number: int

    @property
    def address(self) -> str:
        return f"10.200.0.{10 + self.number}"

    @property
    def pod_range(self) -> str:
        return f"10.244.{self.number}.0/24"

    @property
    def port(self) -> str:
        return f"node{self.number}"


def hub_settings(nodes: int) -> dict[str, Any]:
    commands = [
        "link set lo up",
        f"link add {BRIDGE} address {_hardware_address(0)} type bridge",
        f"address add {HUB}/24 dev {BRIDGE}",
        f"link set {BRIDGE} up",
        f"route add {SERVICE_RANGE} dev {BRIDGE}",
        *_pod_routes(nodes),
    ]
    return {"api_port": API_PORT, "sysctls": _SYSCTLS, "ip_commands": commands}


def node_settings(place: Place, nodes: int) -> dict[str, Any]:
    commands = [
        "link set lo up",
        f"address add {place.address}/24 dev eth0",
        "link set eth0 up",
        f"route add default via {HUB}",
        *_pod_routes(nodes, but=place),
    ]
    mac = _hardware_address(place.number)
    return {"port": place.port, "mac": mac, "sysctls": _SYSCTLS, "ip_commands": commands}


def pod_network(place: Place) -> dict[str, Any]:
    """A node's CNI configuration. Its leases are in /run, so that a power cut frees them."""
    ipam = {
        "type": "host-local",
        "ranges": [[{"subnet": place.pod_range}]],
        "routes": [{"dst": "0.0.0.0/0"}],
        "dataDir": "/run/cni-ipam",
    }
    return {"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": ipam}]}


def kube_proxy(components: Components, toolbox: Toolbox) -> Program:
    profile = components.profile
    config = {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clientConnection": {"kubeconfig": str(components.kubeconfig_for("kube-proxy"))},
        "hostnameOverride": profile.nodes[0].name,  # it will not start without a Node to call its own
        "mode": "nftables",
        "clusterCIDR": POD_RANGE,
        "nodePortAddresses": [f"{HUB}/32"],
        # A reply must come back through the hub, even between two pods of one node.
        "nftables": {"masqueradeAll": True, "minSyncPeriod": "100ms"},
        # Zero leaves these alone. Some of them hold for the whole host.
        "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
        "oomScoreAdj": 0,
        "healthzBindAddress": "127.0.0.1:10256",
    }
    path = components.home.write("kube-proxy.json", json.dumps(profile.kube_proxy.config(config)))
    arguments = profile.kube_proxy.arguments({"config": path})
    return Program("kube-proxy", [toolbox.programs["kube-proxy"], *arguments], toolbox.environment)


def _pod_routes(nodes: int, but: Place | None = None) -> list[str]:
    places = [Place(number) for number in range(1, nodes + 1)]
    return [f"route add {place.pod_range} via {place.address}" for place in places if place != but]


def _hardware_address(number: int) -> str:
    """Fixed, so that what the neighbours have learnt stays true across a reboot."""
    return f"02:00:00:00:00:{number:02x}"
