"""Writing to the cluster, and reading on until the view shows something."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from harness.clock import scaled
from harness.errors import Inconclusive
from harness.history import Record, Recorder
from harness.history.cursor import Cursor
from harness.history.recorder import RECORDED_KINDS
from harness.kube import Api, ApiError, Json
from harness.kube.transport import ignoring
from harness.rehearse.simulation.callbacks import Callbacks
from harness.rehearse.simulation.view import View
from harness.terminal import progress
from harness.wording import counted

Item = TypeVar("Item")
Result = TypeVar("Result")

KINDS = (
    *RECORDED_KINDS,
    "StatefulSet",
    "DaemonSet",
    "Job",
    "ReplicationController",
    "PersistentVolume",
    "PersistentVolumeClaim",
)
TIMEOUT_SECONDS = 90
_WRITERS = 8
_PROGRESS_SECONDS = 15


class Connection:
    def __init__(
        self,
        api: Api,
        recorder: Recorder,
        cursor: Cursor,
        callbacks: Callbacks | None = None,
        view: View | None = None,
    ) -> None:
        self.callbacks = callbacks  # None where chance is left to itself
        self.api = api
        self.recorder = recorder
        self.view = view or View(api.version)
        self._cursor = cursor
        self._spoke = time.monotonic()
        for kind in KINDS:
            for obj in cursor.state.all(kind):
                self.view.apply(Record(0, "listed", kind, obj))
        cursor.state = self.view
        if callbacks:
            callbacks.has_quota = self.view.limiting_pods.__contains__

    def read(self, seconds: float = 0) -> bool:
        """Bring the view up to date, waiting so long for news. True if there was any."""
        if time.monotonic() - self._spoke > _PROGRESS_SECONDS:
            self._spoke, placed = time.monotonic(), sum(map(len, self.view.pods_on.values()))
            progress(f"  {counted(placed, 'pod')} placed, {len(self.view.unbound):,} waiting")
        self._cursor.wait(seconds)
        return bool(list(self._cursor.advance()))

    def until(self, what: str, condition: Callable[[], object], *, poll: float = 0.5) -> None:
        def holds() -> object:
            self.read()
            return condition()

        if not self._cursor.wait_until(holds, scaled(TIMEOUT_SECONDS), at_least_every=poll):
            raise Inconclusive(f"gave up after {scaled(TIMEOUT_SECONDS):.0f}s of waiting for {what}")

    def create(self, obj: Json) -> Json:
        return self._awaited(self.api.create(obj))

    def create_unless_there(self, obj: Json) -> None:
        with ignoring(409):
            self.create(obj)

    def patch(self, obj: Json, change: Json | list[Json], *, subresource: str | None = None) -> Json:
        """A list is a JSON patch, and a mapping a strategic merge."""
        if isinstance(change, list):
            return self._awaited(self.api.patch(obj, change, subresource=subresource, style="json"))
        return self._awaited(self.api.patch(obj, change, subresource=subresource, style="strategic"))

    def patch_if_there(self, obj: Json, change: Json, *, subresource: str | None = None) -> None:
        """For what a controller may delete or replace at any moment."""
        try:
            self.patch(obj, change, subresource=subresource)
        except ApiError as error:
            with suppress(ApiError):
                if self.api.refresh(obj)["metadata"]["uid"] == obj["metadata"]["uid"]:
                    raise Inconclusive(
                        f"cannot update {obj['kind']} {obj['metadata']['name']}: {error}"
                    ) from None

    def each(self, action: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Several requests at a time. The first error, in the order of the items, is raised."""
        work = list(items)
        if len(work) < 2:
            return list(map(action, work))
        writers = ThreadPoolExecutor(_WRITERS)
        try:
            return list(writers.map(action, work))
        finally:
            writers.shutdown(cancel_futures=True)

    def _awaited(self, obj: Json) -> Json:
        if obj["kind"] in KINDS:
            self.view.await_write(obj)
        return obj
