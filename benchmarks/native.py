"""How long a native cluster takes to start and to go, and what it costs while idle.

    python benchmarks/native.py [--rounds 3] [--kind] [--node-image IMAGE]

With --kind, each round also times `kind create cluster --wait` with the same number of workers.
"""

import argparse
import json
import secrets
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence

import psutil

from harness.providers import registry
from harness.providers.profile import load_profile
from harness.providers.supervisor import Supervisor
from harness.terminal import table
from harness.tools import pinned_prefix

IDLE_SECONDS = 10


def timed(command: Sequence[str], text: str = "") -> float:
    began = time.monotonic()
    result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stderr)
    return time.monotonic() - began


def processor_seconds(name: str) -> Counter[str]:
    supervisor = psutil.Process(Supervisor(registry.find(name)).pid)
    spent: Counter[str] = Counter()
    for process in [supervisor, *supervisor.children(recursive=True)]:
        try:
            spent[process.name()] += sum(process.cpu_times()[:4])
        except psutil.NoSuchProcess:
            continue  # now counted with its parent
    return spent


def native_round(name: str, *, idle: bool = False) -> tuple[float, float]:
    harness = [sys.executable, "-m", "harness"]
    up = timed([*harness, "up", "--provider=native", f"--name={name}"])
    try:
        if idle:
            report_processor_time(name)
    finally:
        down = timed([*harness, "down", f"--name={name}"])
    return up, down


def report_processor_time(name: str) -> None:
    to_start = processor_seconds(name)
    time.sleep(IDLE_SECONDS / 2)  # the first lists and status updates are not idleness
    before = processor_seconds(name)
    time.sleep(IDLE_SECONDS)
    idle = processor_seconds(name) - before
    to_start["all"], idle["all"] = to_start.total(), idle.total()
    rows = [
        (program, f"{spent:.2f}s", f"{idle[program] / IDLE_SECONDS:.1%}")
        for program, spent in to_start.items()
    ]
    print("\n".join(table([("program", "CPU to start", "of a core when idle"), *rows])), end="\n\n")


def kind_round(name: str, image: str | None) -> float:
    kind = shutil.which("kind") or str(pinned_prefix("kubernetes-kind") / "bin/kind")
    nodes = [{"role": "control-plane"}, *({"role": "worker"} for _ in load_profile().nodes)]
    config = json.dumps({"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster", "nodes": nodes})
    kubeconfig = registry.state_directory() / f"{name}.kubeconfig"
    naming = [f"--name={name}", f"--kubeconfig={kubeconfig}"]
    options = ["--config=-", "--wait=5m", *([f"--image={image}"] if image else [])]
    try:
        return timed([kind, "create", "cluster", *naming, *options], config)
    finally:
        timed([kind, "delete", "cluster", *naming])
        kubeconfig.unlink(missing_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--kind", action="store_true")
    parser.add_argument("--node-image")
    options = parser.parse_args()
    name = f"benchmark-{secrets.token_hex(3)}"

    native_round(name, idle=True)  # this also fills the caches
    times: dict[str, list[float]] = {"native up": [], "native down": [], "kind create": []}
    for _ in range(options.rounds):
        up, down = native_round(name)
        times["native up"].append(up)
        times["native down"].append(down)
        if options.kind:
            times["kind create"].append(kind_round(name, options.node_image))

    medians = {step: statistics.median(each) for step, each in times.items() if each}
    rows = [
        (step, f"{median:.2f}s", f"{min(times[step]):.2f}s to {max(times[step]):.2f}s")
        for step, median in medians.items()
    ]
    print("\n".join(table([("step", "median", "range"), *rows])))
    if options.kind:
        print(f"\nnative up / kind create: {medians['native up'] / medians['kind create']:.2f}")


if __name__ == "__main__":
    main()
