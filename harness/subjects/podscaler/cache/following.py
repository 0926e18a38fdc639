"""Keeping up with a file of the cache, and holding on to its last good content (PS-27, PS-28)."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, NoReturn, TypeVar

from harness.subjects.podscaler import log
from harness.subjects.podscaler.cache.store import Store
from harness.subjects.podscaler.cache.usage import UnreadableCache

Digest = TypeVar("Digest")

_PAUSES_AT_START = (1.0, 2.0)


class FollowedFile(Generic[Digest]):
    """`value` is what `digest` made of the newest content for which it did not raise UnreadableCache."""

    def __init__(
        self,
        store: Store,
        name: str,
        digest: Callable[[bytes], Digest],
        *,
        empty: Digest,
        optional: bool = False,
    ) -> None:
        self.name = name
        self.value = self._empty = empty
        self._store = store
        self._digest = digest
        self._optional = optional
        self._revision: Hashable = None

    def refresh(self) -> bool:
        """Read the file if it has changed, and say whether that is the end of the matter. Blocks."""
        try:
            self._read_if_changed()
        except (OSError, UnreadableCache) as error:
            if not self._optional:
                log.warning(
                    "Could not load a cache file; keeping what was known.", file=self.name, error=error
                )
                return False
            if not isinstance(error, FileNotFoundError):
                log.warning("Could not load a cache file; treating it as empty.", file=self.name, error=error)
            self.value, self._revision = self._empty, None
        return True

    def _read_if_changed(self) -> None:
        revision = self._store.revision(self.name)
        if revision == self._revision:
            return
        content = self._store.read(self.name)
        if self._store.revision(self.name) != revision:
            raise UnreadableCache("it changed while it was being read")
        value = self._digest(content)
        self._revision = revision
        if value or self._optional:
            self.value = value
            log.info("Loaded a cache file.", file=self.name)
        elif self.value:
            log.warning("A cache file has become empty; keeping what was known.", file=self.name)


async def load(files: Sequence[FollowedFile[Any]]) -> None:
    """The first load, in which a file gets three tries."""
    failed = await _refresh(files)
    for pause in _PAUSES_AT_START:
        if failed:
            await asyncio.sleep(pause)
            failed = await _refresh(failed)


async def follow(files: Sequence[FollowedFile[Any]], interval: float) -> NoReturn:
    while True:
        await asyncio.sleep(interval)
        await _refresh(files)


async def _refresh(files: Sequence[FollowedFile[Any]]) -> list[FollowedFile[Any]]:
    # One at a time, so that memory has to hold only one.
    return [file for file in files if not await asyncio.to_thread(file.refresh)]
