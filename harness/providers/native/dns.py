"""Cluster DNS, for those who ask: most scenarios look up no name, and are spared the download."""

from harness.providers.native import network
from harness.providers.native.cluster import NativeCluster
from harness.providers.supervisor import Program
from harness.tools import conda_prefix
from harness.tools.pins import COREDNS

KUBELET_SETTINGS = {"clusterDNS": [network.HUB]}  # for the profile

# The controller manager's identity may list all that CoreDNS needs.
_COREFILE = """
.:53 {
    errors
    kubernetes cluster.local in-addr.arpa ip6.arpa {
        kubeconfig pki/kube-controller-manager.kubeconfig
        pods insecure
        ttl 5
    }
}
"""


def start_dns(cluster: NativeCluster) -> None:
    """In the hub, where it answers for the cluster's own names and forwards nothing."""
    (cluster.kubeconfig.parent / "Corefile").write_text(_COREFILE)
    cluster.plane.supervisor.start(Program("coredns", [conda_prefix([COREDNS]) / "bin/coredns"]))
    cluster.plane.wait_until_logged("coredns", "CoreDNS-")
