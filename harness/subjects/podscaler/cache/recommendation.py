"""From a histogram to a request and a limit (PS-29 to PS-31)."""

from typing import NamedTuple

from harness.subjects.podscaler.cache.histogram import Histogram
from harness.subjects.podscaler.resources import AMOUNT_PER_SAMPLE, FLOOR, Resource

_HIGHEST_LIMIT_PER_REQUEST = 10


class Recommendation(NamedTuple):
    """Amounts before the buffer is added."""

    request: int
    limit: int


def recommend(histogram: Histogram, resource: Resource, cap: int) -> Recommendation | None:
    """None when the usage is too small to go by."""
    request = int(histogram.baseline * AMOUNT_PER_SAMPLE[resource])
    if request < FLOOR[resource]:
        return None
    request = min(request, cap)
    peak = int(histogram.peak * AMOUNT_PER_SAMPLE[resource])
    return Recommendation(request, min(peak, _HIGHEST_LIMIT_PER_REQUEST * request, cap))


def larger(one: Recommendation | None, other: Recommendation) -> Recommendation:
    if one is None or one == other:
        return other
    return Recommendation(max(one.request, other.request), max(one.limit, other.limit))


def buffered(amount: int, percent: int) -> int:
    return int(amount * (1 + percent / 100))
