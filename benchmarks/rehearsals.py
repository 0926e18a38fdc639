"""A whole `kube-harness rehearse` process, and the start of a bare control plane to measure it by."""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.fleet import as_yaml, fleet
from benchmarks.measuring import ROOT, Row, compared, output_of, timed
from harness.kube.objects import Json

_STARTS = 3
_BARE = """
from pathlib import Path
from harness import providers
from harness.providers.profile import Profile
providers.start(providers.ClusterRequest(provider="sim", profile=Profile(name="bare", path=Path()))).down()
"""


class Rehearsed(NamedTuple):
    seconds: float
    harness_mib: int
    report: Json

    @property
    def figures(self) -> Row:
        return {"harness_mib": self.harness_mib} | {
            key: self.report[key] for key in ("played_pods", "ballast_pods")
        }

    def found(self, *lists: str) -> set[tuple[str, str]]:
        return {(each["kind"], each["object"]) for name in lists for each in self.report[name]}


def start() -> float:
    return timed(output_of, sys.executable, "-c", _BARE)


def rehearsed(*words: object) -> Rehearsed:
    command = [sys.executable, "-m", "harness", "rehearse", *map(str, words), "--format", "json"]
    began, memory = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as report, tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=report, stderr=log, cwd=ROOT)
        while process.poll() is None:
            with suppress(psutil.Error):
                memory = max(memory, process.memory_info().rss)
                process.wait(0.1)
        seconds = time.perf_counter() - began
        report.seek(0)
        log.seek(0)
        if process.returncode not in (0, 1):
            sys.exit(f"{' '.join(command)} failed:\n{report.read()[-4000:]}{log.read()[-4000:]}")
        return Rehearsed(seconds, memory // 2**20, json.load(report))


def in_starts(run: Rehearsed) -> Row:
    return compared(run.seconds, statistics.median(start() for _ in range(_STARTS))) | run.figures


@contextmanager
def written(objects: list[Json]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "fleet.yaml")).write_text(as_yaml(objects))
        yield path


def harmful_change(nodes: int, pods: int) -> Row:
    """One Deployment comes to ask for more CPU than a node has."""
    objects = list(fleet(nodes, pods))
    with written(objects) as base:
        changed = next(each for each in objects if each["metadata"]["name"] == "app-15")
        changed["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "17"
        with written(objects) as head:
            run = rehearsed(head, "--base", base)
    assert ("rollout-stuck", "team-1/Deployment/app-15") in run.found("findings"), run.report
    return in_starts(run)
