"""A control plane and two nodes, all Ready: `kube-harness up` beside `kind create cluster`.

Run as a program, it times kind once and prints the seconds.
"""

import json
import secrets
import sys
import tempfile
from pathlib import Path

import yaml

from benchmarks.measuring import ROOT, Row, in_turns, output_of, timed
from harness.providers.kind import obstacle
from harness.providers.kind.images import chosen_image
from harness.tools import kubernetes_prefix, pinned_prefix

ROUNDS = 3
WORKERS = 2
NAME = f"benchmark-{secrets.token_hex(3)}"


def measure() -> Row:
    profile = yaml.safe_load((ROOT / "clusters/default.yaml").read_text())
    profile["nodes"] = {"worker": profile["nodes"]["worker"] | {"count": WORKERS}}
    engine = [ROOT / ".ci/with-docker"] if obstacle() else []
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "two-workers.yaml")
        path.write_text(yaml.safe_dump(profile))
        native_up(path)  # fills the cache
        return in_turns(
            ROUNDS,
            lambda: native_up(path),
            lambda: float(output_of(*engine, sys.executable, "-m", __name__)),
        )


def native_up(profile: Path) -> float:
    harness = (sys.executable, "-m", "harness")
    seconds = timed(output_of, *harness, "up", "--provider=native", f"--profile={profile}", f"--name={NAME}")
    output_of(*harness, "down", f"--name={NAME}")
    return seconds


def kind_up(directory: Path) -> float:
    kind = pinned_prefix("kubernetes-kind") / "bin/kind"
    kubectl = kubernetes_prefix() / "bin/kubectl"
    nodes = [{"role": "control-plane"}, *[{"role": "worker"}] * WORKERS]
    config = directory / "kind.json"
    config.write_text(json.dumps({"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster", "nodes": nodes}))
    kubeconfig = f"--kubeconfig={directory / 'kubeconfig'}"
    image = [f"--image={name}"] if (name := chosen_image(None)) else []

    def create() -> None:
        output_of(kind, "create", "cluster", f"--name={NAME}", kubeconfig, f"--config={config}", *image)
        output_of(kubectl, kubeconfig, "wait", "nodes", "--all", "--for=condition=Ready", "--timeout=5m")

    try:
        return timed(create)
    finally:
        output_of(kind, "delete", "cluster", f"--name={NAME}", kubeconfig)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(kind_up(Path(scratch)))
