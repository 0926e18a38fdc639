"""Start a cluster that outlives this command. The last line of standard output is its kubeconfig's path."""

import argparse
import shlex
from pathlib import Path

from harness import providers
from harness.providers.choice import PREFERENCE
from harness.providers.registry import DEFAULT_NAME
from harness.terminal import progress


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="kube-harness up", description=__doc__)
    parser.add_argument("--provider", choices=PREFERENCE, help="default: the first that can run here")
    parser.add_argument("--profile", metavar="NAME|FILE", help="the nodes and the components' settings")
    parser.add_argument("--version", help="of Kubernetes, such as 1.34")
    parser.add_argument("--binaries", type=Path, metavar="DIR", help="your own build of Kubernetes' programs")
    parser.add_argument("--name", default=DEFAULT_NAME, help="of the cluster (default: %(default)s)")
    parser.add_argument("--node-image", metavar="IMAGE", help="for kind, in place of the published one")
    options = parser.parse_args(arguments)

    cluster = providers.start(providers.ClusterRequest(keep=True, **vars(options)))

    naming = "" if cluster.name == DEFAULT_NAME else f" --name {cluster.name}"
    progress(f"Cluster {cluster.name} is up{', with simulated nodes' if cluster.simulated else ''}")
    progress(f"  use it:     export KUBECONFIG={shlex.quote(str(cluster.kubeconfig))}")
    progress(f"  remove it:  kube-harness down{naming}")
    print(cluster.kubeconfig)
    return 0
