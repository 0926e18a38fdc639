"""How long the webhook takes beside a handler that does nothing: python -m benchmarks.pod_scaler

One client asks each server in turn over keep-alive TLS, so that all meet the same load on the machine.
"""

import argparse
import asyncio
import base64
import json
import random
import ssl
import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from aiohttp import web

from harness.subjects.podscaler.admission import review
from harness.subjects.podscaler.cache.histogram import Histogram
from harness.subjects.podscaler.flags import read_flags
from harness.subjects.podscaler.serving import Instruments, listening
from harness.terminal import progress, table
from suites.podscaler.caches import FAMILIES, METRICS, step_key, step_labels, usage_file
from tests.podscaler.support import Program, review_of, step_pod, write_files

FEW = 1000
BATCH = 100
FLAGS = ["--mutate-resource-limits", "--cache-reload-interval=200ms"]


async def serve_nothing(arguments):
    async def admit(request):
        await request.read()
        return web.Response(body=body, content_type="application/json")

    flags, instruments = read_flags(arguments), Instruments()
    body = review.reply({"uid": "u1", "allowed": True})
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(*(Path(flags["serving-cert-dir"], name) for name in ("tls.crt", "tls.key")))
    async with listening(flags, "port", [web.post("/pods", admit)], tls), instruments.served(flags):
        instruments.ready = True
        await asyncio.Event().wait()


def cache_of(workloads, runs):
    """All in one family, which makes the largest files."""
    draw = random.Random(workloads)
    files = {f"{family}/{metric}.json": "{}" for family in FAMILIES for metric in METRICS.values()}
    for resource, typical in (("cpu", 2), ("memory", 2e9)):
        pool = [Histogram(typical * draw.uniform(0.7, 1.3) for _ in range(30)).encode() for _ in range(200)]
        entries = (
            {"key": step_key(f"org{n}", "unit-run", "test"), "histograms": draw.sample(pool, runs)}
            for n in range(workloads)
        )
        files[f"steps/{METRICS[resource]}.json"] = json.dumps(usage_file(entries))
    return files


class Subject:
    def __init__(self, program, workloads):
        self.program, self.connection, self.times = program, program.connect(), []
        self._draw, self._workloads = random.Random(0), workloads

    def ask(self):
        """A pod with history, all four of whose fields are changed, and one of which is logged."""
        labels = step_labels(f"org{self._draw.randrange(self._workloads)}")
        body = review_of(
            step_pod({"cpu": "1", "memory": "1Gi"}, {"cpu": "2", "memory": "2Gi"}, labels=labels)
        )
        started = time.perf_counter()
        self.connection.request("POST", "/pods", body, {"Content-Type": "application/json"})
        response = json.loads(self.connection.getresponse().read())["response"]
        self.times.append(time.perf_counter() - started)
        return json.loads(base64.b64decode(response.get("patch", "W10=")))


class MemoryWatch(threading.Thread):
    """The most that a process and its children held at once."""

    def __init__(self, pid):
        super().__init__(daemon=True)
        self.process, self.peak, self.done = psutil.Process(pid), 0, threading.Event()

    def run(self):
        while not self.done.wait(0.05):
            with suppress(psutil.Error):
                self.peak = max(
                    self.peak, sum(p.memory_info().rss for p in (self.process, *self.process.children()))
                )


def reload_under_load(subject, files):
    watch = MemoryWatch(subject.program.process.pid)
    watch.start()
    with (subject.program.home / "log").open("rb") as log:
        log.read()
        write_files(subject.program.home, files)
        subject.times, deadline, loaded = [], time.monotonic() + 900, 0
        while loaded < len(METRICS):
            assert time.monotonic() < deadline, "the cache was not reloaded"
            for _ in range(BATCH):
                assert len(subject.ask()) == 4
            loaded += log.read().count(b"Loaded a cache file")
    watch.done.set()
    return watch.peak


def row(name, times, baseline):
    median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    return (
        name,
        *(f"{seconds * 1000:.3f}" for seconds in (median, p99, max(times))),
        f"{median / baseline:.2f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=3, help="histograms for each workload and resource")
    parser.add_argument("--requests", type=int, default=5000)
    options = parser.parse_args()
    with ExitStack() as stack:

        def start(files, workloads, **how):
            home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            write_files(home, files)
            return Subject(stack.enter_context(Program(home, *FLAGS, patience=900, **how)), workloads)

        progress("Writing and loading the caches")
        large = cache_of(options.workloads, options.runs)
        many, few = start(large, options.workloads), start(cache_of(FEW, options.runs), FEW)
        nothing = start({}, FEW, command=["-m", __spec__.name, "nothing"])
        subjects = {
            "does nothing": nothing,
            f"{FEW:,} workloads": few,
            f"{options.workloads:,} workloads": many,
        }
        for _ in range(options.requests // BATCH):
            for subject in subjects.values():
                for _ in range(BATCH):
                    assert len(subject.ask()) == (0 if subject is nothing else 4)
        baseline = statistics.median(nothing.times)
        rows = [row(name, subject.times, baseline) for name, subject in subjects.items()]
        steady = psutil.Process(many.program.process.pid).memory_info().rss
        progress("Reloading the large cache")
        peak = reload_under_load(many, large)
        rows.append(row("  while reloading", many.times, baseline))
    print("\n".join(table([("", "median ms", "p99 ms", "slowest ms", "median / nothing"), *rows])))
    size = max(map(len, large.values()))
    print(f"memory: {steady >> 20} MiB, and {peak >> 20} MiB while a child reads a file of {size >> 20} MiB")


if __name__ == "__main__":
    if sys.argv[1:2] == ["nothing"]:
        asyncio.run(serve_nothing(sys.argv[2:]))
    else:
        main()
