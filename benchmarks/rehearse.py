"""How a rehearsal's cost compares with a bare control plane's start, and how it grows with the cluster.

python benchmarks/rehearse.py [--rounds 3] [--sizes 20 200]
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from harness.terminal import table

PODS_PER_NODE = 25
REPLICAS = 10
WORKLOADS_PER_NAMESPACE = 10
EXAMPLE = Path(__file__).parents[1] / "examples/shop"
REHEARSE = [sys.executable, "-m", "harness", "rehearse"]
BARE = """
from pathlib import Path
from harness import providers
from harness.providers.profile import Profile
providers.start(providers.ClusterRequest(provider="sim", profile=Profile(name="bare", path=Path()))).down()
"""


class Cost(NamedTuple):
    seconds: float
    harness_cpu: float
    control_plane_cpu: float
    harness_mib: float


def measure(command: list[str], *, expected_status: int = 0) -> Cost:
    began = time.monotonic()
    cpu: dict[int, float] = {}
    memory = 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                memory = max(memory, process.memory_info().rss)
                for each in (process, *process.children(recursive=True)):
                    cpu[each.pid] = sum(each.cpu_times()[:2])
            with suppress(psutil.TimeoutExpired):
                process.wait(0.1)
        if process.returncode != expected_status:
            log.seek(0)
            raise SystemExit(f"exit status {process.returncode}:\n{log.read()[-2000:]}")
    own = cpu.pop(process.pid)
    return Cost(time.monotonic() - began, own, sum(cpu.values()), memory / 2**20)


def healthy_cluster(nodes: int) -> list[dict]:
    """Deployments, each with a budget, in namespaces that have a quota."""
    objects = []
    for number in range(nodes * PODS_PER_NODE // REPLICAS):
        metadata = {"name": f"app-{number}", "namespace": f"team-{number // WORKLOADS_PER_NAMESPACE}"}
        labels = {"app": metadata["name"]}
        container = {"name": "main", "image": "app", "resources": {"requests": {"cpu": "250m"}}}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
        selector = {"selector": {"matchLabels": labels}}
        specs = {
            ("apps/v1", "Deployment"): selector | {"replicas": REPLICAS, "template": template},
            ("policy/v1", "PodDisruptionBudget"): selector | {"maxUnavailable": 2},
        }
        if number % WORKLOADS_PER_NAMESPACE == 0:
            specs["v1", "ResourceQuota"] = {"hard": {"requests.cpu": "100"}}
        objects += [
            {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}
            for (version, kind), spec in specs.items()
        ]
    return objects


def small(rounds: int) -> None:
    rehearsal = [*REHEARSE, str(EXAMPLE), "--nodes", "3:cpu=4,memory=16Gi", "--drain", "all"]
    measure([sys.executable, "-c", BARE])  # fills the tool cache
    pairs = [
        (measure([sys.executable, "-c", BARE]).seconds, measure(rehearsal, expected_status=1).seconds)
        for _ in range(rounds)
    ]
    bare, rehearsed = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"bare control plane {bare:.1f}s, small rehearsal {rehearsed:.1f}s: "
        f"ratio {rehearsed / bare:.2f} (aim: 2 at most)"
    )


def growth(sizes: list[int]) -> None:
    costs = []
    for nodes in sizes:
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(healthy_cluster(nodes), file)
            file.flush()
            steps = ["--drain", "worker-1", "--rollout", "team-0/Deployment/app-0"]
            costs.append(measure([*REHEARSE, file.name, "--nodes", f"{nodes}:cpu=16,memory=64Gi", *steps]))
    rows = [["nodes", "pods", "seconds", "harness CPU s", "control plane CPU s", "harness MiB"]]
    for nodes, cost in zip(sizes, costs, strict=True):
        rows.append([str(nodes), str(nodes * PODS_PER_NODE), *(f"{figure:.1f}" for figure in cost)])
    ratios = (f"x{last / first:.1f}" for first, last in zip(costs[0], costs[-1], strict=True))
    print(*table([*rows, ["growth", f"x{sizes[-1] / sizes[0]:.1f}", *ratios]]), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sizes", type=int, nargs="*", default=[20, 200], metavar="NODES")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    if options.rounds:
        small(options.rounds)
    if options.sizes:
        growth(options.sizes)
