"""A kubelet's own figures and settings, read through the API server's `nodes/proxy`."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeVar

from harness import polling
from harness.clock import scaled
from harness.errors import Inconclusive
from harness.history.recorder import Recorder
from harness.kube import Api, ApiError, Json, Unreachable
from harness.kube.objects import dig
from harness.kube.quantity import parse_quantity

T = TypeVar("T")

# Each level's name in a `usage` note, and the signal that its thresholds are set under.
SIGNALS = {
    "memory": "memory.available",
    "allocatableMemory": "memory.available",
    "disk": "nodefs.available",
    "inodes": "nodefs.inodesFree",
    "pids": "pid.available",
}
_POD_FIGURES = {
    "memory": ("memory", "workingSetBytes"),
    "disk": ("ephemeral-storage", "usedBytes"),
    "inodes": ("ephemeral-storage", "inodesUsed"),
    "pids": ("process_stats", "process_count"),
}
_REQUEST_SECONDS = 5
_SAMPLE_SECONDS = 1


class Level(NamedTuple):
    """One eviction signal, in bytes or as a count. A threshold is met when `available` is below it."""

    available: int
    capacity: int
    threshold: int | None = None  # the hard one
    soft: int | None = None


@dataclass(frozen=True)
class Usage:
    node: str
    levels: dict[str, Level]
    pods: dict[str, Json]  # by uid: the name, and those of memory, disk, inodes and pids that are known

    def note(self) -> Json:
        levels = {name: level._asdict() for name, level in self.levels.items()}
        return {"node": self.node, **levels, "pods": self.pods}


class Kubelet:
    def __init__(self, api: Api, node: str) -> None:
        self.api = api
        self.node = node

    @cached_property
    def config(self) -> Json:
        """The KubeletConfiguration in force, with its defaults filled in."""
        config: Json = self._get("configz")["kubeletconfig"]
        return config

    def sample(self) -> Usage:
        return usage_of(self._get("stats/summary"), self.config, self._allocatable_memory)

    def fresh_sample(self) -> Usage:
        """A sample whose memory and disk levels were measured after this call, and not merely cached."""
        asked = poll(lambda: self._get("stats/summary"), until=bool, within=30)["node"]["rlimit"]["time"]

        def is_fresh(summary: Json) -> bool:
            return all(summary["node"][part]["time"] > asked for part in ("memory", "fs"))

        summary = poll(lambda: self._get("stats/summary"), until=is_fresh, within=30)
        if not is_fresh(summary):
            raise Inconclusive(f"the kubelet of {self.node} has not measured its node since {asked}")
        return usage_of(summary, self.config, self._allocatable_memory)

    @cached_property
    def _allocatable_memory(self) -> int:
        return int(parse_quantity(self.api.get("Node", self.node)["status"]["allocatable"]["memory"]))

    def _get(self, path: str) -> Json:
        return self.api.request(
            "GET", f"/api/v1/nodes/{self.node}/proxy/{path}", timeout=scaled(_REQUEST_SECONDS)
        )


@contextlib.contextmanager
def sampling(kubelet: Kubelet, recorder: Recorder) -> Iterator[None]:
    """Write a `usage` note each second. There is none while the kubelet does not answer."""
    finished = threading.Event()

    def keep_sampling() -> None:
        while True:
            with contextlib.suppress(ApiError, Unreachable):
                recorder.note("usage", kubelet.sample().note())
            if finished.wait(_SAMPLE_SECONDS):
                return

    sampler = threading.Thread(target=keep_sampling, name=f"usage of {kubelet.node}", daemon=True)
    sampler.start()
    try:
        yield
    finally:
        finished.set()
        sampler.join()


def poll(read: Callable[[], T], *, until: Callable[[T], bool], within: float) -> T:
    """The first reading that satisfies, or else the last. A kubelet's figures cannot be watched."""
    pace = polling.Pace(within, 0.4, 0.4)
    return polling.poll(
        read, pace, until=until, retry=lambda error: isinstance(error, ApiError | Unreachable)
    )


def usage_of(summary: Json, config: Json, allocatable_memory: int) -> Usage:
    """What the eviction manager would make of this `/stats/summary`."""
    node = summary["node"]
    levels = {
        name: Level(available, capacity, *_thresholds(config, name, capacity))
        for name, (available, capacity) in _node_figures(node).items()
        if available is not None and capacity
    }
    all_pods = next((one for one in node.get("systemContainers", ()) if one["name"] == "pods"), None)
    if "memory" in levels and (used := dig(all_pods, "memory", "workingSetBytes")) is not None:
        # This is the limit of the pods' cgroup, or what it would be if the kubelet enforced it.
        limit = allocatable_memory + (levels["memory"].threshold or 0)
        enforced = "pods" in config.get("enforceNodeAllocatable", ())
        threshold = _thresholds(config, "allocatableMemory", limit)[0] if enforced else None
        levels["allocatableMemory"] = Level(limit - used, limit, threshold)
    pods = {pod["podRef"]["uid"]: _pod_figures(pod) for pod in summary.get("pods") or ()}
    return Usage(node["nodeName"], levels, pods)


def threshold_amount(setting: str | None, capacity: int) -> int | None:
    """What a setting such as `10%` or `250Mi` comes to, or None if it switches the signal off."""
    if setting in (None, "0%", "100%"):
        return None
    text = str(setting)
    return int(Fraction(text[:-1]) * capacity / 100 if text.endswith("%") else parse_quantity(text)) or None


def _thresholds(config: Json, name: str, capacity: int) -> tuple[int | None, int | None]:
    hard, soft = (dig(config, section, SIGNALS[name]) for section in ("evictionHard", "evictionSoft"))
    return threshold_amount(hard, capacity), threshold_amount(soft, capacity)


def _node_figures(node: Json) -> dict[str, tuple[int | None, int | None]]:
    free, used = dig(node, "memory", "availableBytes"), dig(node, "memory", "workingSetBytes")
    most, running = dig(node, "rlimit", "maxpid"), dig(node, "rlimit", "curproc")
    return {
        "memory": (free, None if None in (free, used) else free + used),
        "disk": (dig(node, "fs", "availableBytes"), dig(node, "fs", "capacityBytes")),
        "inodes": (dig(node, "fs", "inodesFree"), dig(node, "fs", "inodes")),
        "pids": (None if None in (most, running) else most - running, most),
    }


def _pod_figures(pod: Json) -> Json:
    figures = {name: dig(pod, *keys) for name, keys in _POD_FIGURES.items()}
    return {"name": pod["podRef"]["name"]} | {name: n for name, n in figures.items() if n is not None}
