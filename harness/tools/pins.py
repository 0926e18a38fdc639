"""The version of each program that comes from conda-forge."""

from pathlib import Path

from harness.errors import HarnessError
from harness.model.versions import SUPPORTED, minor_version
from harness.tools.conda import conda_prefix

KUBERNETES_VERSIONS = {
    "1.31": "1.31.4",
    "1.32": "1.32.3",
    "1.33": "1.33.4",
    "1.34": "1.34.3",
}

COREDNS = "coredns ==1.8.4"
_PINS = {
    "cni-plugins": "1.3.0",
    "etcd": "3.4.16",
    "kubernetes-helm": "4.2.0",
    "kubernetes-kind": "0.31.0",
    "runc": "1.4.1",
}


def supported_version(wish: str | None) -> str:
    """The version, such as `1.34`, that `1.34`, `v1.34.3` or no wish at all stands for."""
    if wish and wish.removeprefix("v") not in (*SUPPORTED, *KUBERNETES_VERSIONS.values()):
        raise HarnessError(f"Kubernetes {wish!r} is not available: choose one of {', '.join(SUPPORTED)}")
    return minor_version(wish)


def kubernetes_release(version: str | None = None) -> str:
    """The packaged release, such as 1.34.3, that `1.34`, `v1.34.3` or no wish at all stands for."""
    wish = (version or minor_version(None)).removeprefix("v")
    for minor, release in KUBERNETES_VERSIONS.items():
        if wish in (minor, release):
            return release
    known = ", ".join(f"{minor} ({release})" for minor, release in KUBERNETES_VERSIONS.items())
    raise HarnessError(f"Kubernetes {version!r} is not available: choose one of {known}")


def kubernetes_prefix(version: str | None = None) -> Path:
    """A prefix whose bin/ holds the control plane, kubelet, kube-proxy, kubeadm and kubectl."""
    release = kubernetes_release(version)
    return conda_prefix([f"kubernetes-server =={release}", f"kubernetes-client =={release}"])


def pinned_prefix(package: str) -> Path:
    """A prefix that holds one of the pinned packages."""
    return conda_prefix([f"{package} =={_PINS[package]}"])


def pinned_version(package: str) -> str:
    return _PINS[package]
