"""Certificates and kubeconfigs. Each component has its own identity, and only the rights that go with it."""

import base64
from pathlib import Path

import yaml

from harness.pki import Authority, Credential
from harness.providers.registry import write_private

KUBELET_CLIENT = "kube-apiserver-kubelet-client"


def write_credential(stem: Path, credential: Credential) -> tuple[Path, Path]:
    """The paths of the certificate and the key."""
    return (
        write_private(stem.with_suffix(".crt"), credential.certificate),
        write_private(stem.with_suffix(".key"), credential.key),
    )


def write_kubeconfig(
    path: Path, *, cluster: str, server: str, authority: Authority, user: Credential
) -> Path:
    """A kubeconfig that refers to no other file."""
    name = f"kube-harness-{cluster}"
    trust = {"server": server, "certificate-authority-data": _encoded(authority.certificate)}
    proof = {"client-certificate-data": _encoded(user.certificate), "client-key-data": _encoded(user.key)}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": trust}],
        "users": [{"name": name, "user": proof}],
    }
    return write_private(path, yaml.safe_dump(kubeconfig, sort_keys=False))


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
