"""A usage file: the histograms of one resource for one family of pods (PS-22), and its repair (PS-26).

The format is the original's, and has no version. tests/podscaler/samples holds an example.
"""

from __future__ import annotations

import codecs
from collections.abc import Callable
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
    removed_orphan_refs: int  # to a histogram that is missing or corrupt
    removed_histograms: int  # sound, but of no workload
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

    query: str = ""  # the PromQL: when it changes, everything is fetched again
    ranges_by_cluster: dict[str, Any] = field(default_factory=dict)  # the `start` and `end` of each fetch
    data: dict[str, Any] = field(default_factory=dict)  # a histogram for each run, by its fingerprint
    # For each `Key.text`, its runs as {"fingerprint", "added"}.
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

    def repair(
        self, resource: Resource, visit: Callable[[Key, bool, Histogram], None] | None = None
    ) -> Repair:
        """`visit` gets each key that stays, whether it is the measured one, and its runs added together.

        That is done in the same pass, because decoding histograms is most of what a start costs.
        """
        index, sound, orphans = {}, {}, 0
        for text, listed in self.data_by_meta_data.items():
            kept, total = [], Histogram()
            for run in listed if isinstance(listed, list) else ():
                name = fingerprint_of(run)
                if _is_credible(histogram := self.histogram(name), resource):
                    sound[name] = self.data[name]
                    kept.append(run)
                    total.add(histogram)
                else:
                    orphans += 1
            if kept:
                index[text] = kept
                if visit and (found := read_key(text)):
                    visit(*found, total)
        removed = [name for name in self.data if name not in sound]
        unused = sum(_is_credible(self.histogram(name), resource) for name in removed)
        repair = Repair(len(self.data_by_meta_data) - len(index), orphans, unused, len(removed) - unused)
        self.data, self.data_by_meta_data = sound, index
        return repair


def fingerprint_of(run: object) -> str:
    """The name in `data` of an entry of `data_by_meta_data`."""
    return str(run.get("fingerprint")) if isinstance(run, dict) else ""


def _is_credible(histogram: Histogram, resource: Resource) -> bool:
    peak = histogram.peak
    if not 0 <= peak <= _HIGHEST_CREDIBLE[resource]:
        return False
    baseline = histogram.baseline
    return baseline <= 0 or peak <= _TALLEST_SPIKE * baseline
