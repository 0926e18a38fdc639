"""The order in which things were written, recovered from the order in which they arrived."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.history import Record
from harness.kube.objects import revision_of

_LONGEST_SKEW_SECONDS = 10.0


class Moment(NamedTuple):
    position: int  # in the order of writing
    at: float  # the time of arrival


def in_written_order(records: Iterable[Record]) -> Iterator[Record]:
    """Each kind has a watch of its own, so records are held for a while and let go by resourceVersion.

    Notes have no such version, and Events may live in another etcd: both follow all that arrived before them.
    """
    held: list[tuple[int, int, Record]] = []
    newest: defaultdict[str, int] = defaultdict(int)
    floor: defaultdict[str, int] = defaultdict(int)  # what a listing shows must not precede its gap
    newest_of_all = 0
    for arrival, record in enumerate(records):
        at, type_, kind, body = record
        if type_ == "note" or kind in ("Event", "*"):
            revision = newest_of_all
        elif type_ == "gap":
            revision = floor[kind] = newest[kind]
        else:
            revision = max(revision_of(body), floor[kind])
            newest[kind] = max(newest[kind], revision)
            newest_of_all = max(newest_of_all, revision)
        heapq.heappush(held, (revision, arrival, record))
        while held[0][2].at < at - _LONGEST_SKEW_SECONDS:
            yield heapq.heappop(held)[2]
    while held:
        yield heapq.heappop(held)[2]
