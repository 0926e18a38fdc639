"""Writes a history as it happens, and wakes those who wait on it."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Self

from harness.clock import scaled
from harness.errors import Inconclusive
from harness.history.cursor import Cursor
from harness.history.file import History, HistoryWriter, open_history
from harness.history.plugin_kinds import plugin_kinds
from harness.history.record import Record
from harness.history.state import State
from harness.history.watcher import Change, Watcher
from harness.kube.api import Api
from harness.kube.objects import Json
from harness.kube.resources import EVERY_KIND, WELL_KNOWN, Resource
from harness.kube.transport import ApiError, Unreachable

RECORDED_KINDS = (
    "Node",
    "PriorityClass",
    "MutatingWebhookConfiguration",
    "LimitRange",
    "ResourceQuota",
    "PodDisruptionBudget",
    "Deployment",
    "ReplicaSet",
    "Pod",
    "Event",
)
_CATCH_UP_SECONDS = 30
_DISCOVERY_SECONDS = 0.2

Narrator = Callable[[str], AbstractContextManager[object]]


def silent(_title: str) -> AbstractContextManager[object]:
    return nullcontext()


def _is_not_served(error: Exception) -> bool:
    return isinstance(error, ApiError) and error.status == 404


class Recorder:
    """Use as a context manager. With `own_namespaces`, it records only those given to `add_namespace`."""

    def __init__(
        self,
        api: Api,
        path: Path,
        *,
        about: Json | None = None,
        kinds: Sequence[str] = RECORDED_KINDS,
        own_namespaces: bool = False,
        narrator: Narrator = silent,
        censor: Callable[[str, Json], Json] = lambda _, body: body,
    ) -> None:
        self.censor = censor  # given each record's kind and body, before anything else sees them
        self.path = path
        self._api = api
        self._resources = [api.resource(kind) for kind in kinds]
        # Those not yet watched, by kind. A custom resource may be defined at any time.
        self._awaited = {kind: version for kind, version in plugin_kinds().items() if kind not in kinds}
        self._starting = threading.RLock()
        self._namespaces: list[str | None] = [] if own_namespaces else [None]
        self._narrator = narrator
        self._lock = threading.Condition()
        self._state = State()
        self._state.is_whole = not own_namespaces
        self._count = 0
        self._watchers: list[Watcher] = []
        self._cursors: list[Cursor] = []
        self._observers: list[Callable[[State], None]] = []
        self._writes_seen = Counter(api.writes)
        self._interruption: Exception | None = None
        self._closed = False
        self._origin = time.monotonic()
        scope = "namespaces" if own_namespaces else "cluster"
        method = {"scope": scope, "kinds": [*kinds, *self._awaited], "time_scale": scaled(1)}
        self._writer = HistoryWriter(path, (about or {}) | method)

    def __enter__(self) -> Self:
        try:
            for resource in self._resources:
                self._watch_everywhere(resource)
            self._watch_awaited(late=False)
            if self._awaited:
                threading.Thread(target=self._await_kinds, name="discovery", daemon=True).start()
        except BaseException:
            self._finish()
            raise
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close(catch_up=not isinstance(error, KeyboardInterrupt))

    @property
    def started(self) -> float:
        """The Unix time at which the history's clock was zero."""
        return self._writer.started

    def now(self) -> float:
        return round(time.monotonic() - self._origin, 4)

    def add_namespace(self, namespace: str) -> None:
        with self._starting:
            if None not in self._namespaces:
                self._namespaces.append(namespace)
                for resource in self._resources:
                    if resource.namespaced:
                        self._watch(resource, namespace)

    def include(self, kind: str, api_version: str | None = None) -> None:
        """Record one more kind from now on."""
        resource = self._api.resource(kind, api_version)
        if resource.kind in ("Secret", "ConfigMap"):
            raise ValueError(f"{kind} objects may hold credentials, so they are never recorded")
        with self._starting:
            if resource not in self._resources:
                self._resources.append(resource)
                self._watch_everywhere(resource)

    def note(self, topic: str, body: Json) -> None:
        """Put the harness's own observation on the history's clock."""
        with self._lock:
            self._deliver([("note", topic, body)])

    def interrupt(self, error: Exception | None) -> None:
        """Make every wait, now and later, raise `error`, until this is called with None."""
        with self._lock:
            self._interruption = error
            self._lock.notify_all()

    @contextmanager
    def step(self, title: str) -> Iterator[None]:
        """Name what the test is doing, for the history and for the report."""
        with suppress(ApiError, Unreachable):  # the step may make the first object of a new kind
            self._watch_awaited()
        self.note("step", {"title": title})
        with self._narrator(title):
            yield

    def state(self) -> State:
        """The cluster as recorded so far, this process's own writes included."""
        self.catch_up(own_writes_only=True)
        with self._lock:
            return self._state.copy()

    @contextmanager
    def follow(self, *, from_start: bool = False) -> Iterator[Cursor]:
        """Read on from here, or from the first record, missing none."""
        with self._lock:
            cursor = Cursor(
                self._state.blank() if from_start else self._state.copy(),
                self._lock,
                lambda: self._interruption,
            )
            cursor.unread.extend(self.history() if from_start else ())
            self._cursors.append(cursor)
        try:
            yield cursor
        finally:
            with self._lock:
                self._cursors.remove(cursor)

    @contextmanager
    def observe(self, look: Callable[[State], None]) -> Iterator[State]:
        """Call `look` after each record, on the thread that brought it. Gives the state before the first."""
        errors: list[Exception] = []

        def guarded(state: State) -> None:
            try:
                if not errors:
                    look(state)
            except Exception as error:  # it belongs to the caller, not to the watch
                errors.append(error)

        with self._lock:
            start = self._state.copy()
            self._observers.append(guarded)
        try:
            yield start
        finally:
            with self._lock:
                self._observers.remove(guarded)
        if errors:
            raise errors[0]

    def history(self) -> History:
        """Everything recorded so far."""
        with self._lock:
            return open_history(self.path, growing_to=self._count)

    def catch_up(self, *, own_writes_only: bool = False) -> None:
        """Return once the history has reached the present: the ground for saying that nothing happened.

        A wait begins with its own writes, or a condition could hold on a state older than the test's change.
        This compares with a listing, so it can miss an object whose whole life fell within the lag.
        """
        writes = Counter(self._api.writes)
        unseen = writes - self._writes_seen
        deadline = time.monotonic() + scaled(_CATCH_UP_SECONDS)
        while self._awaited:
            try:
                self._watch_awaited()
                break
            except (ApiError, Unreachable) as error:
                if own_writes_only and not unseen.keys() & self._awaited.keys():
                    break
                if time.monotonic() > deadline:
                    raise Inconclusive(f"cannot record {', '.join(self._awaited)}: {error}") from error
                time.sleep(_DISCOVERY_SECONDS)
        for watcher in list(self._watchers):
            if not own_writes_only or unseen[watcher.resource.kind] or unseen[EVERY_KIND]:
                self._catch_up_with(watcher, deadline)
        self._writes_seen = writes

    def close(self, *, catch_up: bool = True) -> None:
        if self._closed:
            return
        reason = "the run was interrupted"
        try:
            if catch_up:
                self.catch_up()
                reason = ""
        except Inconclusive as error:
            reason = str(error)
        finally:
            if reason:
                with self._lock:
                    self._deliver([("gap", EVERY_KIND, {"since": self._state.at, "reason": reason})])
            self._finish()

    def _catch_up_with(self, watcher: Watcher, deadline: float) -> None:
        trouble: Exception | None = None
        while (left := deadline - time.monotonic()) > 0:
            try:
                listing = self._api.snapshot(watcher.resource, watcher.namespace, metadata_only=True)
            except (ApiError, Unreachable) as error:
                trouble = error
                if watcher.resource.kind in WELL_KNOWN or not _is_not_served(error):
                    time.sleep(min(left, 0.1))
                    continue
                listing = [], sys.maxsize  # its definition was deleted, and every object with it
                left = min(left, _DISCOVERY_SECONDS)  # or else the API server is starting
            with self._lock:
                if self._lock.wait_for(partial(watcher.has_seen, *listing), left):
                    return
        cause = watcher.trouble or trouble or "the watch lags"
        raise Inconclusive(f"the history of {watcher.resource.plural} did not catch up: {cause}")

    def _await_kinds(self) -> None:
        while self._awaited and not self._closed:
            time.sleep(_DISCOVERY_SECONDS)
            with suppress(ApiError, Unreachable):  # `catch_up` reports what lasts
                self._watch_awaited()

    def _watch_awaited(self, *, late: bool = True) -> None:
        with self._starting:
            for kind, api_version in [] if self._closed else list(self._awaited.items()):
                try:
                    resource = self._api.resource(kind, api_version)
                    self._watch_everywhere(resource, late=late)
                except ApiError as error:
                    if not _is_not_served(error):
                        raise
                else:
                    self._resources.append(resource)
                    del self._awaited[kind]

    def _watch_everywhere(self, resource: Resource, *, late: bool = False) -> None:
        self._state.watched = {*(one.kind for one in self._resources), *self._awaited}
        watched = [one.namespace for one in self._watchers if one.resource == resource]
        for namespace in self._namespaces if resource.namespaced else [None]:
            if namespace not in watched:
                self._watch(resource, namespace, late=late)

    def _watch(self, resource: Resource, namespace: str | None, *, late: bool = False) -> None:
        watcher = Watcher(
            self._api, resource, namespace, lock=self._lock, deliver=self._deliver, clock=self.now
        )
        try:
            (watcher.start_late if late else watcher.start)()
        except ApiError as error:
            if not error.missing_permission:
                raise
            self.note(
                "unrecorded", {"kind": resource.kind, "reason": f"this user {error.missing_permission}"}
            )
        else:
            self._watchers.append(watcher)

    def _deliver(self, changes: Sequence[Change]) -> None:
        if self._closed:
            return
        at = self.now()
        records = [Record(at, type_, kind, self.censor(kind, body)) for type_, kind, body in changes]
        self._writer.append(records)
        self._count += len(records)
        for record in records:
            self._state.apply(record)
            for look in self._observers:
                look(self._state)
        for cursor in self._cursors:
            cursor.unread.extend(records)
        self._lock.notify_all()

    def _finish(self) -> None:
        with self._starting, self._lock:
            for watcher in self._watchers:
                watcher.stop()
            self._watchers.clear()
            self._closed = True
            self._writer.finish(self.now())
