"""The webhook beside the original: python -m benchmarks.pod_scaler --original PROGRAM

Both get the same cache and the flags of production, and run as in a pod, in a network namespace that has
only loopback. They log at `info`, which spares the original most of its lines. Sides take turns, each figure
is the median of the rounds, and every answer is checked. Without --original, only ours is measured.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.webhook_rig import Replica, as_in_a_pod, request_for
from harness.subjects.podscaler.cache.histogram import Histogram
from harness.terminal import progress, table
from suites.podscaler.caches import FAMILIES, METRICS, step_key, step_labels, usage_file
from suites.podscaler.workloads import MEASURED, amounts
from tests.podscaler.support import patched, step_pod, write_files

OURS = [sys.executable, "-m", "harness.subjects.podscaler"]
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
CONNECTIONS = 8
PODS = 500


def cache_of(workloads, runs):
    """All in one family, since the original keeps only one (PS-55)."""
    draw = random.Random(workloads)
    files = {f"{family}/{metric}.json": "{}" for family in FAMILIES for metric in METRICS.values()}
    for resource, typical in (("cpu", 2), ("memory", 2e9)):
        # Neither side remembers a histogram that it has met, so a pool will do.
        pool = [Histogram(typical * draw.uniform(0.1, 1.3) for _ in range(30)).encode() for _ in range(2000)]
        entries = (
            {"key": step_key(f"org{n}", "unit-run", "test"), "histograms": draw.sample(pool, runs)}
            for n in range(workloads)
        )
        files[f"steps/{METRICS[resource]}.json"] = json.dumps(usage_file(entries), separators=(",", ":"))
    return files


def pod_of(workload):
    """A CI step with a sidecar, of about 3 KB. All four fields of its first container will change."""
    labels = step_labels(f"org{workload}") | {MEASURED: "false"}
    pod = step_pod({"cpu": "1", "memory": "1Gi"}, {"cpu": "2", "memory": "2Gi"}, labels=labels)
    containers, volumes = pod["spec"]["containers"], ("logs", "tools", "home")
    containers.append({"name": "sidecar", "resources": {"requests": {"cpu": "100m", "memory": "250Mi"}}})
    for container in containers:
        container["image"] = "registry.example/ci/step:latest"
        container["env"] = [{"name": f"VARIABLE_{n}", "value": "v" * 30} for n in range(12)]
        container["volumeMounts"] = [{"name": name, "mountPath": f"/{name}"} for name in volumes]
    pod["spec"]["volumes"] = [{"name": name, "emptyDir": {}} for name in volumes]
    return pod


def one_round(command, home, pods, count):
    """The figures, of which less is better but for a rate, and what each pod was given."""
    requests = [request_for(pod) for pod in pods]
    with Replica(command, home) as replica:
        replica.await_idle()
        answers = replica.ask(requests, len(requests))[1]
        times, one_by_one = replica.ask(requests, count)
        began, cpu_before = time.perf_counter(), replica.cpu_seconds()
        together = replica.ask(requests, count, CONNECTIONS)[1]
        seconds, cpu = time.perf_counter() - began, replica.cpu_seconds() - cpu_before
        figures = {
            "median, ms": statistics.median(times) * 1000,
            "p99, ms": statistics.quantiles(times, n=100)[-1] * 1000,
            "admissions a second": count / seconds,
            "CPU an admission, ms": cpu / count * 1000,
            "start-up, s": replica.start_seconds,
            "start-up CPU, s": replica.start_cpu_seconds,
            "memory, MiB": replica.memory() / 2**20,
            "peak memory, MiB": replica.peak_memory() / 2**20,
        }
    given = []
    for pod, answer in zip(pods, answers, strict=True):
        containers = patched(pod, json.loads(answer)["response"])["spec"]["containers"]
        given.append([amounts(container["resources"]) for container in containers])
        assert given[-1][0]["requests"]["cpu"] > 1, f"{command[0]} found no CPU history"
        assert given[-1][0]["requests"]["memory"] > 2**30, f"{command[0]} found no memory history"
    for some in (one_by_one, together):
        assert all(answer == answers[n % len(answers)] for n, answer in enumerate(some)), "an answer changed"
    return figures, given


def compare(sides, workloads, options):
    pods = [pod_of(n) for n in random.Random(0).choices(range(workloads), k=PODS)]
    rounds, outcomes = {side: [] for side in sides}, []
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), cache_of(workloads, options.runs))
        for _ in range(options.rounds):
            for side, command in sides.items():
                progress(f"{workloads:,} workloads, {side} (load average {os.getloadavg()[0]:.1f})")
                figures, given = one_round(command, Path(folder), pods, options.requests)
                rounds[side].append(figures)
                outcomes.append(given)
    assert all(given == outcomes[0] for given in outcomes), "the sides gave different resources"
    for name in figures:
        ours, *theirs = (statistics.median(one[name] for one in some) for some in rounds.values())
        beside = [f"{value:.4g}" for other in theirs for value in (other, ours / other)]
        yield f"{workloads:,}", name, f"{ours:.4g}", *beside


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--original", type=Path, help="the program built from ci-tools' cmd/pod-scaler")
    parser.add_argument("--workloads", type=int, nargs="+", default=[1000, 100_000])
    parser.add_argument("--runs", type=int, default=3, help="histograms for each workload and resource")
    parser.add_argument("--requests", type=int, default=3000, help="for latency, and again for throughput")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.original and not os.access(options.original, os.X_OK):
        parser.error(f"{options.original} is not a program")
    if not options.isolated:
        sys.exit(subprocess.call([*ISOLATED, *sys.orig_argv, "--isolated"]))
    sides = {"ours": OURS} | ({"original": [str(options.original.absolute())]} if options.original else {})
    rows = [("workloads", "", *sides, *(["ours / original"] if options.original else []))]
    with as_in_a_pod():
        Replica.compile(OURS)
        for workloads in options.workloads:
            rows += compare(sides, workloads, options)
    print(*table(rows), sep="\n")


if __name__ == "__main__":
    main()
