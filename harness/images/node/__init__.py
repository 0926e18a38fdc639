"""A node image for kind, assembled from distribution and conda-forge packages.

Unlike kind's own, it has the distribution's containerd and systemd, etcd 3.4.16, and a CoreDNS 1.8.4 that
answers only cluster names and ignores its ConfigMap. kube-proxy uses legacy iptables, a service on each node
takes kindnet's place, and host-wide sysctls are read-only.
"""

import platform
from pathlib import Path

from harness.errors import Unsupported
from harness.images import write_archive
from harness.images.node.kubernetes import component_images, kubernetes_layer
from harness.images.node.system import FILES, system_layer, system_packages
from harness.terminal import progress
from harness.tools import built_once, fingerprint, kubernetes_prefix, kubernetes_release

__all__ = ["node_archive", "node_image"]


def node_image(version: str | None = None) -> str:
    return f"kube-harness.test/node:v{kubernetes_release(version)}"


def node_archive(version: str | None = None) -> Path:
    """An archive of `node_image(version)`, built on first use. Needs neither root nor an engine."""
    release = kubernetes_release(version)
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise Unsupported("the node image can be built only on Linux x86-64; elsewhere use the published one")
    packages, kubernetes = system_packages(), kubernetes_prefix(release)

    def build(directory: Path) -> None:
        progress(f"Assembling {node_image(release)}")
        images = component_images(kubernetes, release, packages, directory)
        write_archive(
            directory / "image.tar",
            node_image(release),
            [system_layer(packages), kubernetes_layer(kubernetes, release, images)],
            entrypoint=["/kind/bin/entrypoint.sh"],
            environment={"container": "docker"},
            settings={"StopSignal": "SIGRTMIN+3"},
        )
        for image in images.values():
            image.archive.unlink()

    sources = sorted([*Path(__file__).parent.glob("*.py"), *FILES.iterdir()])
    recipe = fingerprint(packages.name, kubernetes.name, *map(Path.read_bytes, sources))
    return built_once(f"images/node-{release}-{recipe}", build) / "image.tar"
