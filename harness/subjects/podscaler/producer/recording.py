"""Putting series into a usage file, and taking old ones out (PS-20, PS-21)."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from harness.subjects.podscaler.cache.histogram import Histogram
from harness.subjects.podscaler.cache.usage import UsageFile, fingerprint_of
from harness.subjects.podscaler.identity import MEASURED, key_of
from harness.subjects.podscaler.producer.prometheus import Series
from harness.subjects.podscaler.producer.queries import pod_labels_of
from harness.subjects.podscaler.producer.ranges import seconds_of, timestamp
from harness.subjects.podscaler.resources import FLOOR, Resource

_RUNS_KEPT = 25


def fingerprint(labels: Mapping[str, str]) -> int:
    """Prometheus's own (FNV-1a), so that a run which the original began to record stays one run."""
    hashed = 0xCBF29CE484222325
    for name, value in sorted(labels.items()):
        for byte in b"%s\xff%s\xff" % (name.encode(), value.encode()):
            hashed = (hashed ^ byte) * 0x100000001B3 % 2**64
    return hashed


def record(usage: UsageFile, resource: Resource, found: Iterable[Series], until: float) -> None:
    least = FLOOR[resource] if resource == "memory" else 0
    for series in sorted(found, key=lambda series: series.began):
        histogram = Histogram(sample for sample in series.samples if least <= sample < math.inf)
        if not histogram.counts:
            continue
        number = fingerprint(series.labels)
        histogram.add(usage.histogram(str(number)))
        usage.data[str(number)] = histogram.encode()
        runs = usage.data_by_meta_data.setdefault(_key_text(series), [])
        if str(number) not in map(fingerprint_of, runs):
            runs.append({"fingerprint": number, "added": timestamp(int(until))})


def prune(usage: UsageFile, oldest: float) -> None:
    for key, runs in list(usage.data_by_meta_data.items()):
        if kept := [run for run in runs[-_RUNS_KEPT:] if not _added_before(run, oldest)]:
            usage.data_by_meta_data[key] = kept
        else:
            del usage.data_by_meta_data[key]
    referenced = {fingerprint_of(run) for runs in usage.data_by_meta_data.values() for run in runs}
    usage.data = {name: text for name, text in usage.data.items() if name in referenced}


def _added_before(run: Any, oldest: float) -> bool:
    try:
        return seconds_of(run["added"]) < oldest
    except (KeyError, TypeError, ValueError):
        return False


def _key_text(series: Series) -> str:
    labels = pod_labels_of(series.labels)
    key = key_of(labels, series.labels.get("pod", ""), series.labels.get("container", ""))
    return key.text(measured=labels.get(MEASURED) == "true")
