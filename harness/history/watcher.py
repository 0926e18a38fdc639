"""List, then watch, one kind: resume a dropped watch, and own up to one that expired."""

import threading
from collections.abc import Callable, Sequence

import orjson

from harness.history.record import RecordType
from harness.history.redaction import redact
from harness.kube.api import Api
from harness.kube.objects import Json, revision_of, uid_of
from harness.kube.resources import Resource
from harness.kube.transport import ApiError, Stream, Unreachable

Change = tuple[RecordType, str, Json]

_CHANGE_TYPES: dict[str, RecordType] = {"ADDED": "added", "MODIFIED": "modified", "DELETED": "deleted"}
_RECONNECT_SECONDS = 0.05
_SLOWEST_RECONNECT_SECONDS = 0.5
_EXPIRED = 410


class Watcher:
    """Hands each change to `deliver`, holding `lock`, which also guards `has_seen`."""

    def __init__(
        self,
        api: Api,
        resource: Resource,
        namespace: str | None,
        *,
        lock: threading.Condition,
        deliver: Callable[[Sequence[Change]], None],
        clock: Callable[[], float],
    ) -> None:
        self.resource = resource
        self.namespace = namespace
        self.trouble: Exception | None = None  # why the watch is down, while it is
        self._api = api
        self._lock = lock
        self._deliver = deliver
        self._clock = clock
        self._revision = 0
        self._heard_at = 0.0
        self._known: dict[str, Json] = {}  # by uid
        self._stream: Stream | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._follow, name=f"watch {resource.plural}", daemon=True)

    def start(self) -> None:
        """List and open the watch here, so that a missing permission is the caller's to handle."""
        self._list()
        self._connect()
        self._thread.start()

    def start_late(self) -> None:
        """For a kind that was not served a moment ago, whose objects are therefore new."""
        self._list(new=True)
        self._thread.start()

    def stop(self) -> None:
        """End the watch. Nothing is delivered after this returns."""
        with self._lock:
            self._stopping.set()
            if stream := self._stream:
                stream.close()

    def has_seen(self, objects: Sequence[Json], revision: int) -> bool:
        """Whether every change that led to this listing has been delivered."""
        if self._revision >= revision:
            return True
        if self._revision < max(map(revision_of, objects), default=0):
            return False
        return self._known.keys() <= set(map(uid_of, objects))

    def _follow(self) -> None:
        pause = _RECONNECT_SECONDS
        expired = False
        while not self._stopping.is_set():
            try:
                if expired:
                    self._list(gap="the watch expired")
                    expired = False
                self._read(self._stream or self._connect())
                pause = _RECONNECT_SECONDS
            except (ApiError, Unreachable) as error:
                self.trouble = error
                expired = expired or (isinstance(error, ApiError) and error.status == _EXPIRED)
                pause = min(2 * pause, _SLOWEST_RECONNECT_SECONDS)
            except Exception as error:  # a dead watcher must never look like a quiet cluster
                self.trouble = error
                self._publish([self._gap(f"the watch failed: {error!r}")], self._revision)
                return
            self._stream = None
            self._stopping.wait(pause)

    def _connect(self) -> Stream:
        stream = self._api.watch(self.resource, self.namespace, after=self._revision)
        with self._lock:
            self._stream, self.trouble = stream, None
            if self._stopping.is_set():
                stream.close()
        return stream

    def _read(self, stream: Stream) -> None:
        kind = self.resource.kind
        for lines in stream:
            changes: list[Change] = []
            revision = None
            try:
                for event in map(orjson.loads, lines):
                    obj = event["object"]
                    if event["type"] == "ERROR":
                        raise ApiError(obj.get("code", 500), obj)
                    if change_type := _CHANGE_TYPES.get(event["type"]):  # a bookmark only moves the revision
                        changes.append((change_type, kind, redact(kind, obj)))
                    revision = revision_of(obj)
            finally:
                if revision is not None:
                    self._publish(changes, revision)

    def _list(self, gap: str | None = None, *, new: bool = False) -> None:
        kind = self.resource.kind
        objects, revision = self._api.snapshot(self.resource, self.namespace)
        if new and any(obj["metadata"].get("generation", 1) > 1 for obj in objects):
            gap = "an object changed before the new kind could be watched"
        present = set(map(uid_of, objects))
        changes: list[Change] = [self._gap(gap)] if gap else []
        changes += [("deleted", kind, obj) for uid, obj in self._known.items() if uid not in present]
        changes += [("added" if new else "listed", kind, redact(kind, obj)) for obj in objects]
        self._publish(changes, revision)

    def _gap(self, reason: str) -> Change:
        return "gap", self.resource.kind, {"since": self._heard_at, "reason": reason}

    def _publish(self, changes: Sequence[Change], revision: int) -> None:
        with self._lock:
            if self._stopping.is_set():
                return
            for change_type, kind, obj in changes:
                if change_type == "deleted":
                    self._known.pop(uid_of(obj), None)
                elif change_type != "gap" and kind != "Event":  # events are many, and only ever expire
                    self._known[uid_of(obj)] = obj
            self._revision, self._heard_at = revision, self._clock()
            self._deliver(changes)
