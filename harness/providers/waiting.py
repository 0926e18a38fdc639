"""Waiting on machinery that no watch reports on."""

import time
from collections.abc import Callable
from typing import NamedTuple

from harness.clock import scaled
from harness.errors import HarnessError


class Pace(NamedTuple):
    """In seconds. Each pause is twice the last, up to the longest."""

    patience: float
    first_pause: float
    longest_pause: float


BRISK = Pace(60, 0.02, 0.02)
UNHURRIED = Pace(180, 0.1, 1)  # for containers, where each look may start a program


def wait_until(
    condition: Callable[[], object],
    what: str,
    check: Callable[[], None] = lambda: None,
    evidence: Callable[[], str] = str,
    *,
    pace: Pace = BRISK,
) -> None:
    """`check` raises when waiting has become pointless; `evidence` explains a time-out."""
    limit, pause = scaled(pace.patience), pace.first_pause
    deadline = time.monotonic() + limit
    while not condition():
        check()
        if time.monotonic() > deadline:
            raise HarnessError(f"gave up after {limit:.0f}s of waiting for {what}{evidence()}")
        time.sleep(scaled(pause))
        pause = min(2 * pause, pace.longest_pause)
