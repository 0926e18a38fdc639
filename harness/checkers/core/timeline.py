"""The recent past of objects, from which to tell what a lagging cache may have held."""

import math
from collections import deque
from collections.abc import Callable, Collection, Iterator
from typing import Generic, TypeVar

from harness.checkers.core.order import Moment
from harness.history import Record
from harness.kube.objects import Json, name_of, namespace_of, uid_of

T = TypeVar("T")

EVER = Moment(-1, -math.inf)


class Timeline(Generic[T]):
    """The versions of one object, oldest first. None stands for a time when it did not exist."""

    def __init__(self, first: T | None = None) -> None:
        self.versions: deque[tuple[Moment, T | None]] = deque([(EVER, first)])

    @property
    def latest(self) -> T | None:
        return self.versions[-1][1]

    @property
    def last(self) -> T | None:
        """Like `latest`, but a deleted object is given as it was at the end."""
        return next((value for _, value in reversed(self.versions) if value is not None), None)

    @property
    def oldest(self) -> tuple[Moment, T]:
        return next((moment, value) for moment, value in self.versions if value is not None)

    def add(self, moment: Moment, value: T | None, memory: float) -> None:
        self.versions.append((moment, value))
        while self.versions[1][0].at < moment.at - memory:
            self.versions.popleft()

    def as_of(self, position: int) -> T | None:
        for moment, value in reversed(self.versions):
            if moment.position <= position:
                return value
        return self.versions[0][1]

    def recent(self, now: Moment, lag: float) -> Iterator[tuple[Moment, T | None]]:
        """The version at `now`, then each older one that was still current `lag` seconds before."""
        for moment, value in reversed(self.versions):
            if moment.position <= now.position:
                yield moment, value
                if moment.at < now.at - lag:
                    return

    def possible(self, now: Moment, lag: float, *, since: Moment = EVER) -> list[T | None]:
        """The `recent` versions, but none that had been replaced by a moment that is known to be seen."""
        versions = []
        for moment, value in self.recent(now, lag):
            versions.append(value)
            if moment.position <= since.position:
                break
        return versions

    def departure(self, is_leaving: Callable[[T], bool]) -> Moment | None:
        """When it was deleted, or began to leave."""
        born = self.oldest[0]
        return next(
            (at for at, one in self.versions if at >= born and (one is None or is_leaving(one))), None
        )

    def first(self, test: Callable[[T], object]) -> tuple[Moment, T] | None:
        return next(((moment, one) for moment, one in self.versions if one is not None and test(one)), None)


class Ledger(Generic[T]):
    """The timelines of one kind by namespace, reaching `memory` seconds back."""

    def __init__(
        self, memory: float, read: Callable[[Json], T], *, key: Callable[[Json], str] = name_of
    ) -> None:
        self._memory = memory
        self._read = read
        self._key = key
        self._namespaces: dict[str | None, dict[str, Timeline[T]]] = {}
        self._deletions: deque[tuple[Moment, str | None, str]] = deque()

    def apply(self, record: Record, now: Moment, *, opening: bool) -> Timeline[T]:
        """Take in a change. What the `opening` listing shows is taken to have been so for long."""
        self._forget(now.at - self._memory)
        namespace, key = namespace_of(record.body), self._key(record.body)
        timelines = self._namespaces.setdefault(namespace, {})
        value = None if record.type == "deleted" else self._read(record.body)
        timeline = timelines.get(key)
        if timeline is None:
            known_before = opening or value is None
            timeline = timelines[key] = Timeline(self._read(record.body) if known_before else None)
        if not opening:
            timeline.add(now, value, self._memory)
        if value is None:
            self._deletions.append((now, namespace, key))
        return timeline

    def get(self, namespace: str | None, key: str) -> Timeline[T]:
        return self._namespaces.get(namespace, {}).get(key) or Timeline()

    def within(self, namespace: str | None) -> Collection[Timeline[T]]:
        return self._namespaces.get(namespace, {}).values()

    def __iter__(self) -> Iterator[Timeline[T]]:
        for timelines in self._namespaces.values():
            yield from timelines.values()

    def _forget(self, before: float) -> None:
        while self._deletions and self._deletions[0][0].at < before:
            moment, namespace, key = self._deletions.popleft()
            timelines = self._namespaces.get(namespace, {})
            if key in timelines and timelines[key].versions[-1][0] == moment:
                del timelines[key]
                if not timelines:
                    del self._namespaces[namespace]


def objects(memory: float, *, by_uid: bool = False) -> Ledger[Json]:
    """A ledger of objects as they were recorded."""
    return Ledger(memory, lambda body: body, key=uid_of if by_uid else name_of)


def cuts(timelines: Collection[Timeline[T]], now: Moment, lag: float) -> Iterator[int]:
    """The positions up to which one cache of these objects may have read, the present first."""
    yield now.position
    changes = {
        moment.position
        for timeline in timelines
        for moment, _ in timeline.recent(now, lag)
        if moment.at >= now.at - lag
    }
    for position in sorted(changes, reverse=True):
        yield position - 1
