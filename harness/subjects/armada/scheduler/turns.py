"""Whose turn it is."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction

from harness.subjects.armada.scheduler.model import Job, Queue, Resources, Unit, requests_of


def units_of(jobs: Iterable[Job]) -> list[Unit]:
    """Group jobs into gangs and singles, in queue order. A waiting gang that lacks members is left out."""
    groups: dict[object, list[Job]] = defaultdict(list)
    for job in sorted(jobs, key=lambda job: job.rank):
        groups[(job.queue, job.gang.id, job.node is None) if job.gang else job.id].append(job)
    return [tuple(members) for members in groups.values() if not _lacks_members(members)]


def _lacks_members(members: list[Job]) -> bool:
    first = members[0]
    return first.node is None and first.gang is not None and len(members) < first.gang.size


class Turns:
    """Deals out each queue's next unit: the highest class, then the lowest cost with it, then by name."""

    def __init__(
        self, units: Iterable[Unit], settled: Iterable[Unit], queues: Mapping[str, Queue], pool: Resources
    ) -> None:
        self._queues = queues
        self._pool = pool
        self._lines: dict[str, deque[Unit]] = defaultdict(deque)
        self._held: dict[str, Resources] = defaultdict(Resources)
        for unit in units:
            self._lines[unit[0].queue].append(unit)
        for unit in settled:
            self.charge(unit)

    def charge(self, unit: Unit) -> None:
        """Count a unit that got its room against its queue."""
        self._held[unit[0].queue] += requests_of(unit)

    def __iter__(self) -> Iterator[Unit]:
        bids = sorted(map(self._bid, self._lines))
        while bids:
            *_, queue = heapq.heappop(bids)
            yield self._lines[queue].popleft()
            if self._lines[queue]:
                heapq.heappush(bids, self._bid(queue))

    def _bid(self, queue: str) -> tuple[int, Fraction, str]:
        unit = self._lines[queue][0]
        usage = (self._held[queue] + requests_of(unit)).share_of(self._pool)
        return -unit[0].priority_class.priority, usage * self._queues[queue].factor, queue
