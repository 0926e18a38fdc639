"""The undo stack of one run on one cluster."""

import itertools
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from harness.clock import scaled
from harness.errors import HarnessError
from harness.kube import Api, ApiError, Unreachable
from harness.kube.transport import ignoring
from harness.polling import Pace, poll
from harness.providers.base import RunningCluster
from harness.providers.signals import uninterrupted
from harness.undo.file import Address, JournalFile
from harness.undo.steps import UndoStep

_RETRY_SECONDS = 45


class Journal:
    """Add the undo first, then make the change. Safe to share between threads."""

    def __init__(self, running: RunningCluster, api: Api) -> None:
        self._running, self._api = running, api
        self._file: JournalFile | None = None
        self._steps: dict[int, UndoStep] = {}
        self._numbers = itertools.count(1)
        self._lock = threading.RLock()

    def resume(self, file: JournalFile, steps: dict[int, UndoStep]) -> None:
        """Take over from a run that was killed."""
        self._file, self._steps = file, dict(steps)

    def add(self, step: UndoStep) -> int:
        """Return once the step is on disk. If this raises, the change must not be made."""
        with self._lock, uninterrupted():
            number = next(self._numbers)
            try:
                self._file = self._file or JournalFile.create(address_of(self._running, self._api))
                self._file.add(number, step)
            except OSError as error:
                raise HarnessError(
                    f"the change is refused, because its undo ({step}) could not be saved: {error}"
                ) from error
            self._steps[number] = step
            return number

    @contextmanager
    def undoing(self, *steps: UndoStep) -> Iterator[None]:
        """Add the steps, and perform them when the block ends, however it does."""
        numbers: list[int] = []
        try:
            for step in steps:
                numbers.append(self.add(step))
            yield
        finally:
            with uninterrupted():
                self._undo(numbers)

    def unwind(self) -> None:
        """Perform every step that is left, newest first. What fails stays on disk for `cleanup`.

        A deletion is asked for and not awaited: once accepted, the cluster finishes it alone.
        """
        with uninterrupted():
            try:
                self._undo(list(self._steps))
            finally:
                with self._lock:
                    if self._file and self._steps:
                        self._file.release()
                    elif self._file:
                        self._file.remove()
                    self._file, self._steps = None, {}

    def _undo(self, numbers: Iterable[int]) -> None:
        with self._lock:
            steps = [(number, self._steps[number]) for number in numbers if number in self._steps]
        # The machinery comes first, since the other steps need it.
        steps.sort(key=lambda numbered: (numbered[1].needs_api, -numbered[0]))
        failures = []
        deadline = None
        for number, step in steps:
            if step.needs_api:
                deadline = deadline or time.monotonic() + scaled(_RETRY_SECONDS)
            try:
                _persist(partial(step.perform, self._running, self._api), deadline or 0)
            except HarnessError as error:
                failures.append(f"  {step}: {error}")
            else:
                self._strike(number)
        if failures:
            raise HarnessError("\n".join(["could not undo (`kube-harness cleanup` tries again):", *failures]))

    def _strike(self, number: int) -> None:
        with self._lock, suppress(OSError):  # at worst the step is done twice
            if self._steps.pop(number, None) and self._file:
                self._file.strike(number)


def address_of(running: RunningCluster, api: Api) -> Address:
    return Address(
        running.provider,
        running.name,
        str(running.kubeconfig.absolute()),
        running.context,
        api.server,
    )


def _persist(action: Callable[[], None], deadline: float) -> None:
    pace = Pace((deadline - time.monotonic()) / scaled(1), 0.05, 0.5)
    with ignoring(404):
        poll(action, pace, until=lambda _: True, retry=_may_pass)


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, ApiError):
        return error.status in (409, 429) or error.status >= 500
    return isinstance(error, Unreachable)
