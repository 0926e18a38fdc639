"""What the tests expect of a kubelet's settings.

A node is held to its own settings where it has usable ones. Where it has none, it is held to those of the
default profile, so that switching eviction off fails the tests and does not excuse them.
"""

import re
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from harness import fill_disk, fill_inodes, hold_memory, parse_quantity, spawn_processes
from suites.failures import mebibytes

PASS_SECONDS = 10  # between two passes of the eviction manager, unless the first evicted a pod
LONGEST_TRANSITION_SECONDS = 30
DEFAULT_THRESHOLDS = {
    "memory": 250 << 20,
    "allocatableMemory": 250 << 20,
    "disk": 500 << 20,
    "inodes": 20_000,
    "pids": 400,
}
_UNITS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


class Shortage(NamedTuple):
    """How the lack of one resource must show, and how a pod brings it about."""

    capability: str
    condition: str
    taint: str
    starved: str  # the resource's name in the kubelet's messages
    consume: Callable
    text: Callable = str


_TAINT = "node.kubernetes.io/{}-pressure".format
SHORTAGES = {
    "memory": Shortage(
        "memory-pressure", "MemoryPressure", _TAINT("memory"), "memory", hold_memory, mebibytes
    ),
    "disk": Shortage(
        "disk-pressure", "DiskPressure", _TAINT("disk"), "ephemeral-storage", fill_disk, mebibytes
    ),
    "inodes": Shortage("disk-pressure", "DiskPressure", _TAINT("disk"), "inodes", fill_inodes),
    "pids": Shortage("pid-pressure", "PIDPressure", _TAINT("pid"), "pids", spawn_processes),
}


def expected_threshold(name, level):
    return level.threshold or DEFAULT_THRESHOLDS[name]


def as_quantity(count):
    """Bytes as the kubelet writes them."""
    units = (("Gi", 1 << 30), ("Mi", 1 << 20), ("Ki", 1 << 10), ("", 1))
    return next(f"{count // size}{unit}" for unit, size in units if count % size == 0)


def transition_period(kubelet):
    return seconds(kubelet.config["evictionPressureTransitionPeriod"])


def soft_grace_period(kubelet):
    return seconds(kubelet.config["evictionSoftGracePeriod"]["memory.available"])


def has_soft_threshold(kubelet):
    return "memory.available" in kubelet.config.get("evictionSoft", {})


def reserved_memory(kubelet):
    reservations = (
        kubelet.config.get(owner, {}).get("memory") for owner in ("kubeReserved", "systemReserved")
    )
    return sum(parse_quantity(amount or 0) for amount in reservations)


def seconds(duration):
    """A duration as Go writes it, such as 1m30s."""
    return sum(float(count) * _UNITS[unit] for count, unit in re.findall(r"([\d.]+)(ms|h|m|s)", duration))


def seconds_between(earlier, later):
    """Timestamps are cut to the second, so the true figure is within one of this."""
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()
