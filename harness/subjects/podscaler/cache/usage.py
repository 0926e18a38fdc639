"""A usage file: the histograms of one resource for one family of pods (PS-22), and its repair (PS-26)."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from harness.errors import HarnessError
from harness.subjects.podscaler.cache.histogram import Histogram
from harness.subjects.podscaler.identity import Key, read_key
from harness.subjects.podscaler.resources import Resource

FAMILIES = ("prowjobs", "pods", "steps")
METRICS: dict[Resource, str] = {
    "cpu": "container_cpu_usage_seconds_total",
    "memory": "container_memory_working_set_bytes",
}

# These do not follow the cap flags: they tell a broken sample from a large one.
_HIGHEST_CREDIBLE: dict[Resource, float] = {"cpu": 10, "memory": 20 * 2**30}
_TALLEST_SPIKE = 10


class UnreadableCache(HarnessError):
    """A file of the cache is missing, cannot be fetched or is not in its format."""


class Repair(NamedTuple):
    removed_meta_keys: int
    removed_orphan_refs: int
    removed_histograms: int
    removed_corrupt_values: int


def usage_path(family: str, resource: Resource) -> str:
    return f"{family}/{METRICS[resource]}.json"


def read_object(content: bytes) -> dict[str, Any]:
    try:
        members = orjson.loads(content.removeprefix(codecs.BOM_UTF8))
    except ValueError as error:
        raise UnreadableCache(f"not JSON: {error}") from None
    if not isinstance(members, dict):
        raise UnreadableCache("not a JSON object")
    return members


@dataclass
class UsageFile:
    """The members are those of the file. Histograms stay encoded, which takes a tenth of the memory."""

    query: str = ""
    ranges_by_cluster: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    data_by_meta_data: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, content: bytes) -> UsageFile:
        members, usage = read_object(content), cls()
        for name, empty in vars(usage).items():
            value = members.get(name) or empty
            if not isinstance(value, type(empty)):
                raise UnreadableCache(f"the member {name} has the wrong type")
            setattr(usage, name, value)
        return usage

    def content(self) -> bytes:
        return orjson.dumps(self)

    def histogram(self, fingerprint: str) -> Histogram:
        """An absent or null histogram is an empty one."""
        text = self.data.get(fingerprint)
        try:
            return Histogram() if text is None else Histogram.decode(text)
        except (ValueError, TypeError) as error:
            raise UnreadableCache(f"histogram {fingerprint[:20]} cannot be decoded: {error}") from None

    def repair(self, resource: Resource) -> Repair:
        corrupt = {name for name in self.data if not _is_credible(self.histogram(name), resource)}
        keys, histograms, orphans = len(self.data_by_meta_data), len(self.data), 0
        referenced: set[str] = set()
        for key, listed in list(self.data_by_meta_data.items()):
            runs = listed if isinstance(listed, list) else []
            present = [run for run in runs if fingerprint_of(run) in self.data]
            orphans += len(runs) - len(present)
            if kept := [run for run in present if fingerprint_of(run) not in corrupt]:
                self.data_by_meta_data[key] = kept
                referenced.update(map(fingerprint_of, kept))
            else:
                del self.data_by_meta_data[key]
        for name in self.data.keys() - referenced:
            del self.data[name]
        return Repair(keys - len(self.data_by_meta_data), orphans, histograms - len(self.data), len(corrupt))

    def merged(self) -> Iterator[tuple[Key, bool, Histogram]]:
        """Each key of a repaired file, whether it is the measured one, and its runs added together."""
        for text, runs in self.data_by_meta_data.items():
            if found := read_key(text):
                total = Histogram()
                for run in runs:
                    total.add(self.histogram(fingerprint_of(run)))
                yield *found, total


def fingerprint_of(run: object) -> str:
    """The name in `data` of an entry of `data_by_meta_data`."""
    return str(run.get("fingerprint")) if isinstance(run, dict) else ""


def _is_credible(histogram: Histogram, resource: Resource) -> bool:
    peak = histogram.peak
    if not 0 <= peak <= _HIGHEST_CREDIBLE[resource]:
        return False
    baseline = histogram.baseline
    return baseline <= 0 or peak <= _TALLEST_SPIKE * baseline
