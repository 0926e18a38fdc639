"""Waiting on machinery that no watch reports on."""

from collections.abc import Callable

from tenacity import RetryError, Retrying, retry_if_not_result, stop_after_delay, wait_exponential

from harness.clock import scaled
from harness.errors import HarnessError


def wait_until(
    what: str | Callable[[], str], condition: Callable[[], object], *, seconds: float = 180
) -> None:
    retrying = Retrying(
        retry=retry_if_not_result(bool),
        wait=wait_exponential(multiplier=0.1, max=1),
        stop=stop_after_delay(scaled(seconds)),
    )
    try:
        retrying(condition)
    except RetryError:
        awaited = what if isinstance(what, str) else what()
        raise HarnessError(f"waited {scaled(seconds):.0f}s in vain for {awaited}") from None
