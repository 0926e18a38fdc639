"""The one wait on what no watch shows. For what one does, see `Cursor.wait_until`."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import tenacity

from harness.clock import scaled
from harness.errors import HarnessError

T = TypeVar("T")


class Pace(NamedTuple):
    """In seconds. Each pause is twice the last, up to the longest."""

    timeout: float
    first_pause: float = 0.1
    longest_pause: float = 0.1


BRISK = Pace(60, 0.02, 0.02)
UNHURRIED = Pace(180, 0.1, 1)  # for containers, where each look may start a program


def poll(
    read: Callable[[], T],
    pace: Pace,
    *,
    until: Callable[[T], object] = bool,
    retry: Callable[[BaseException], bool] = lambda _: False,
) -> T:
    """The first reading that satisfies, or else the last. An error to `retry` is raised if it is the last."""
    retrying = tenacity.Retrying(
        stop=tenacity.stop_after_delay(scaled(pace.timeout)),
        wait=tenacity.wait_exponential(pace.first_pause, max=pace.longest_pause),
        retry=tenacity.retry_if_not_result(lambda seen: bool(until(seen)))
        | tenacity.retry_if_exception(retry),
        retry_error_callback=lambda attempts: attempts.outcome and attempts.outcome.result(),
    )
    return retrying(read)


def wait_until(
    condition: Callable[[], object],
    what: str,
    check: Callable[[], None] = lambda: None,
    evidence: Callable[[], str] = str,
    *,
    pace: Pace = BRISK,
) -> None:
    """Poll, or raise. `check` raises when waiting has become pointless; `evidence` explains a timeout."""

    def holds() -> object:
        if not (seen := condition()):
            check()
        return seen

    if not poll(holds, pace):
        raise HarnessError(f"gave up after {scaled(pace.timeout):.0f}s of waiting for {what}{evidence()}")
