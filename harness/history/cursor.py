"""Reading a history while it grows."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

from harness.history.record import Record
from harness.history.state import State


class Cursor:
    """One reader's place in a live history, and the state at that place."""

    def __init__(
        self, state: State, arrived: threading.Condition, interruption: Callable[[], Exception | None]
    ) -> None:
        self.state = state
        self.unread: deque[Record] = deque()
        self._arrived = arrived
        self._interruption = interruption

    def advance(self) -> Iterator[Record]:
        """Apply the records that have arrived, pausing after each."""
        for _ in range(len(self.unread)):
            record = self.unread.popleft()
            self.state.apply(record)
            yield record

    def wait(self, seconds: float) -> None:
        """Sleep until there is something to read, or for so long."""
        with self._arrived:
            self._arrived.wait_for(lambda: self.unread or self._interruption(), seconds)
            if error := self._interruption():
                raise error

    def wait_until(self, done: Callable[[], object], seconds: float, *, at_least_every: float = 0.25) -> bool:
        """The one wait on the history. `done` reads on, and is called whenever there is more to read.

        False if the time ran out first. For what no watch shows, see `harness.polling`.
        """
        deadline = time.monotonic() + seconds
        while not done():
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self.wait(min(left, at_least_every))
        return True
