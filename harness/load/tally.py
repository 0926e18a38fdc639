"""Gather the batches of every Locust process into one note a second."""

import math
from collections import Counter
from dataclasses import dataclass, field

from harness.kube import Json

_ERRORS_DESCRIBED = 20  # in one second; the rest are only counted


@dataclass
class Tally:
    """The requests that ended since `start`, a time on the history's clock."""

    start: float
    failures: int = 0
    errors: list[Json] = field(default_factory=list)
    latencies: Counter[float] = field(default_factory=Counter)

    def add(self, batch: Json, now: float) -> None:
        self.latencies.update(dict(batch["latencies"]))
        self.failures += batch["failures"]
        for error in batch["errors"][: _ERRORS_DESCRIBED - len(self.errors)]:
            times = {"at": round(now - error["age"], 3), "took": round(error["took"], 3)}
            self.errors.append({**times, "request": error["request"], "error": error["error"]})

    def as_note(self, until: float) -> Json:
        return {
            "from": self.start,
            "until": until,
            "requests": self.latencies.total(),
            "failures": self.failures,
            "p50_ms": percentile(self.latencies, 50),
            "p95_ms": percentile(self.latencies, 95),
            "errors": self.errors,
        }


def percentile(counts: Counter[float], percent: int) -> float:
    """The least value that so many percent of those counted do not exceed; 0 if there are none."""
    left = math.ceil(counts.total() * percent / 100)
    for value in sorted(counts):
        left -= counts[value]
        if left <= 0:
            return value
    return 0
