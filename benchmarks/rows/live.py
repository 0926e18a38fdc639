"""A rollout and a drain of each node under traffic, from no cluster to none: `rehearse --live` beside kind,
kubectl and Locust.

Run as a program, it times the peer once and prints the seconds.
"""

import json
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import ROOT, Row, in_turns, output_of, timed
from harness.providers.kind import obstacle
from harness.providers.kind.images import chosen_image
from harness.tools import kubernetes_prefix, pinned_prefix

ROUNDS = 3
WORKERS = 3
APPLICATION = ROOT / "examples/web/web.yaml"
USERS = ROOT / "benchmarks/peers/locust_visitors.py"
NAME = f"benchmark-{secrets.token_hex(3)}"


def measure() -> Row:
    image = output_of(sys.executable, "-c", "from tests.nginx import *; print(nginx_archive())").strip()
    ours = (sys.executable, "-m", "harness", "rehearse", APPLICATION, "--live", f"--image={image}")
    steps = ("--provider=native", "--traffic=shop/web:80/", "--rollout=all", "--drain=all")
    engine = [ROOT / ".ci/with-docker"] if obstacle() else []
    return in_turns(
        ROUNDS,
        lambda: timed(output_of, *ours, *steps),
        lambda: float(output_of(*engine, sys.executable, "-m", __name__, image)),
    )


def by_hand(image: str, directory: Path) -> None:
    config, kubeconfig = directory / "kind.json", f"--kubeconfig={directory / 'kubeconfig'}"
    nodes = [{"role": "control-plane"}, *[{"role": "worker"}] * WORKERS]
    config.write_text(json.dumps({"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster", "nodes": nodes}))

    def kind(*words: str) -> str:
        return output_of(pinned_prefix("kubernetes-kind") / "bin/kind", *words, f"--name={NAME}")

    def kubectl(line: str) -> str:
        program = kubernetes_prefix() / "bin/kubectl"
        return output_of(program, kubeconfig, f"--cache-dir={directory}", "--namespace=shop", *line.split())

    try:
        node_image = [f"--image={name}"] if (name := chosen_image(None)) else []
        kind("create", "cluster", kubeconfig, f"--config={config}", *node_image)
        kind("load", "image-archive", image)
        kubectl("wait nodes --all --for=condition=Ready --timeout=5m")
        kubectl("create namespace shop")
        kubectl(f"apply --filename={APPLICATION}")
        kubectl("rollout status deployment/web")
        # `kubectl port-forward` would stay on one pod, so Locust joins the cluster's network.
        address = kubectl("get service/web --output=jsonpath={.spec.clusterIP}")
        pid = output_of("docker", "inspect", "--format={{.State.Pid}}", f"{NAME}-control-plane").strip()
        locust = [
            "nsenter",
            f"--net=/proc/{pid}/ns/net",
            sys.executable,
            "-m",
            "locust",
            f"--locustfile={USERS}",
        ]
        locust += [
            "--headless",
            "--only-summary",
            "--users=20",
            "--spawn-rate=20",
            f"--host=http://{address}",
        ]
        with subprocess.Popen(
            [*locust, "--run-time=15m"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as load:
            try:
                assert load.stdout
                if not load.stdout.readline():
                    sys.exit("Locust made no request")
                kubectl("rollout restart deployment/web")
                kubectl("rollout status deployment/web")
                for node in kubectl(
                    "get nodes --output=name --selector=!node-role.kubernetes.io/control-plane"
                ).split():
                    kubectl(f"drain {node} --ignore-daemonsets")
                    kubectl("rollout status deployment/web")
                    kubectl(f"uncordon {node}")
            finally:
                load.terminate()
        if load.returncode:
            sys.exit("Locust lost requests")
    finally:
        kind("delete", "cluster", kubeconfig)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(timed(by_hand, sys.argv[1], Path(scratch)))
