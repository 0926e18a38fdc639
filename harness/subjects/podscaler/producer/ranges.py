"""Which stretches of time have been fetched, so that no sample is counted twice (PS-19)."""

import math
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

MOST_STEPS = 549


class Range(NamedTuple):
    """Seconds since 1970. Both ends are included."""

    start: float
    end: float


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def seconds_of(timestamp: str) -> float:
    """Raises ValueError or TypeError."""
    return datetime.fromisoformat(timestamp).timestamp()


def read_ranges(listed: Any) -> list[Range]:
    """A record that cannot be read counts as nothing fetched."""
    try:
        return [Range(seconds_of(entry["start"]), seconds_of(entry["end"])) for entry in listed]
    except (ValueError, TypeError, KeyError):
        return []


def written_ranges(ranges: Iterable[Range], step: int) -> list[dict[str, str]]:
    return [{"start": timestamp(start), "end": timestamp(end)} for start, end in _joined(ranges, step)]


def missing(window: Range, fetched: Iterable[Range], step: int) -> Iterator[Range]:
    """Requests for each multiple of `step` in the window that has not been fetched, oldest first."""
    first, final = math.ceil(window.start / step), math.floor(window.end / step)
    for start, end in _joined(fetched, step):
        yield from _requests(first, min(final, math.ceil(start / step) - 1), step)
        first = max(first, math.floor(end / step) + 1)
    yield from _requests(first, final, step)


def covered(request: Range, step: int) -> Range:
    """Up to just before the next sample. The original goes on from a range's end, and samples that too."""
    return Range(request.start, request.end + step - 0.001)


def _requests(first: int, last: int, step: int) -> Iterator[Range]:
    for start in range(first, last + 1, MOST_STEPS):
        yield Range(start * step, min(start + MOST_STEPS - 1, last) * step)


def _joined(ranges: Iterable[Range], step: int) -> list[Range]:
    joined: list[Range] = []
    for start, end in sorted(ranges):
        if joined and start - joined[-1].end <= step:
            joined[-1] = Range(joined[-1].start, max(end, joined[-1].end))
        else:
            joined.append(Range(start, end))
    return joined
