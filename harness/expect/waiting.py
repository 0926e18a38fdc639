"""The one loop behind every wait: tenacity retries, woken by the recorder."""

import time
from collections.abc import Callable

from tenacity import Retrying, retry_if_not_result, wait_none

from harness.clock import scaled
from harness.expect.condition import Condition, Observation
from harness.history.cursor import Cursor

DEFAULT_SECONDS = 60
_LONGEST_SLEEP = 0.25  # bounds how late a deadline is noticed


def retry_until(done: Callable[[], bool], cursor: Cursor, seconds: float) -> bool:
    """Call `done` whenever the history grows, until it says so or the time is up."""
    retrying = Retrying(
        retry=retry_if_not_result(bool),
        stop=lambda attempt: (attempt.seconds_since_start or 0) >= seconds,
        wait=wait_none(),
        sleep=lambda _: cursor.wait(_LONGEST_SLEEP),
        retry_error_callback=lambda _: False,
        reraise=True,
    )
    return bool(retrying(done))


class Vigil:
    """Tries a condition on every state that a cursor passes through, so that a brief one is not missed."""

    def __init__(self, condition: Condition, cursor: Cursor) -> None:
        self._condition = condition
        self._cursor = cursor
        self._since = time.monotonic()
        self.seen: Observation = condition.observe(cursor.state)

    def decided(self) -> bool:
        records = self._cursor.advance()
        while not (self.seen.holds or self.seen.impossible) and next(records, None):
            seen = self._condition.observe(self._cursor.state)
            if seen != self.seen:
                self.seen, self._since = seen, time.monotonic()
        return self.seen.holds or self.seen.impossible

    def stalled(self) -> bool:
        return self.seen.patience is not None and time.monotonic() - self._since > scaled(self.seen.patience)
