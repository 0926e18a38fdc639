"""Following one condition through a growing history."""

import time

from harness.clock import scaled
from harness.expect.condition import Condition, Observation
from harness.history.cursor import Cursor


class ConditionWatcher:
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
