"""The cache as the UI consults it."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from harness.subjects.podscaler.cache.following import FollowedFile
from harness.subjects.podscaler.cache.histogram import Histogram
from harness.subjects.podscaler.cache.store import Store
from harness.subjects.podscaler.cache.table import log_repair
from harness.subjects.podscaler.cache.usage import FAMILIES, UsageFile, usage_path
from harness.subjects.podscaler.identity import Key
from harness.subjects.podscaler.resources import RESOURCES, Resource

_Index = dict[Key, list[tuple[bool, str]]]  # whether measured, and the encoded sum of the runs


class RecordedUsage(NamedTuple):
    measured: bool
    histogram: Histogram


class Catalogue:
    def __init__(self, store: Store) -> None:
        self._files = {
            resource: [_followed(store, usage_path(family, resource), resource) for family in FAMILIES]
            for resource in RESOURCES
        }
        self.files = [file for files in self._files.values() for file in files]

    def search(self, text: str) -> list[Key]:
        """The workloads in whose keys every word occurs."""
        words = text.casefold().split()
        keys = {key for file in self.files for key in file.value}
        return sorted(key for key in keys if all(word in "/".join(key).casefold() for word in words))

    def usage(self, key: Key, resource: Resource) -> Iterator[RecordedUsage]:
        found = {entry for file in self._files[resource] for entry in file.value.get(key, ())}
        return (RecordedUsage(measured, Histogram.decode(text)) for measured, text in sorted(found))


def _followed(store: Store, name: str, resource: Resource) -> FollowedFile[_Index]:
    return FollowedFile(store, name, partial(_index, name=name, resource=resource), empty={})


def _index(content: bytes, *, name: str, resource: Resource) -> _Index:
    index: _Index = {}

    def note(key: Key, measured: bool, histogram: Histogram) -> None:
        index.setdefault(key, []).append((measured, histogram.encode()))

    log_repair(name, UsageFile.read(content).repair(resource, note))
    return index
