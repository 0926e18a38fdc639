"""The cluster at one point of a history."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from harness.errors import HarnessError, Unsupported
from harness.history.preemptors import Preemptors
from harness.history.record import Record
from harness.kube.objects import Json, dig, revision_of, uid_of
from harness.kube.pods import PREEMPTION, disruption_of

# Deleted objects and events pile up in a long run. The file keeps them all; memory keeps the newest.
_REMEMBERED = 2000


class _Revisions(NamedTuple):
    """A pod's last revision dates neither its arrival nor its disruption, since it goes on changing."""

    first: str
    disruption: str | None
    disrupted: str


class State:
    """Records folded into objects. The objects are shared with the history, so never change them."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.at = 0.0
        self.gaps: list[Record] = []
        self.is_whole = True  # false where some namespaces or kinds are not recorded
        self.watched: set[str] | None = None  # where known, so that no kind looks empty for want of a watch
        self.preemptors = Preemptors()
        self.preempted_at = -math.inf  # when the scheduler last marked a victim
        self._live: defaultdict[str, dict[str, Json]] = defaultdict(dict)
        self._deleted: defaultdict[str, dict[str, Json]] = defaultdict(dict)
        self._unrecorded: dict[str, str] = {}
        self._revisions: dict[str, _Revisions] = {}  # of pods, by uid
        for record in records:
            self.apply(record)

    def apply(self, record: Record) -> None:
        self.at, type_, kind, body = record
        if kind == "Pod" and record.is_object:
            self._note_revision(body)
        if type_ == "note":
            if kind == "unrecorded":
                self._unrecorded[body["kind"]] = body["reason"]
                self.is_whole = False
        elif type_ == "gap":
            self.gaps.append(record)
        elif type_ == "deleted":
            self._live[kind].pop(uid_of(body), None)
            if forgotten := _remember(self._deleted[kind], body):
                self._revisions.pop(forgotten, None)
        elif kind == "Event":
            _remember(self._live[kind], body)
            self.preemptors.see(body)
        else:
            self._live[kind][uid_of(body)] = body

    def blank(self) -> "State":
        """The same recording's state before its first record."""
        start = State()
        start.is_whole, start.watched = self.is_whole, self.watched
        return start

    def copy(self) -> "State":
        twin = self.blank()
        twin.at, twin.gaps, twin._unrecorded = self.at, list(self.gaps), dict(self._unrecorded)
        twin._revisions, twin.preemptors = dict(self._revisions), Preemptors(self.preemptors)
        twin.preempted_at = self.preempted_at
        twin._live.update({kind: dict(objects) for kind, objects in self._live.items()})
        twin._deleted.update({kind: dict(objects) for kind, objects in self._deleted.items()})
        return twin

    def all(self, kind: str, namespace: str | None = None, *, deleted_too: bool = False) -> list[Json]:
        """The objects of a kind that exist, and with `deleted_too` the last sight of those that did."""
        self._require(kind)
        objects = [*(self._deleted[kind].values() if deleted_too else ()), *self._live[kind].values()]
        if namespace is None:
            return objects
        return [obj for obj in objects if obj["metadata"].get("namespace") == namespace]

    def named(self, kind: str, name: str, namespace: str | None = None) -> Json | None:
        """The object of that name, or None."""
        return next((obj for obj in self.all(kind, namespace) if obj["metadata"]["name"] == name), None)

    def current(self, obj: Json) -> Json | None:
        """The same object, by uid, as it is now; None if it is gone or has not been seen."""
        self._require(obj["kind"])
        return self._live[obj["kind"]].get(uid_of(obj))

    def last_seen(self, obj: Json) -> Json | None:
        """Like `current`, but a deleted object is given as it was at the end."""
        return self.current(obj) or self._deleted[obj["kind"]].get(uid_of(obj))

    def disrupted_since(self, victim: Json, pod: Json) -> bool:
        """Whether the victim got its present `DisruptionTarget` after the pod entered the history."""
        harmed, newcomer = self._revisions.get(uid_of(victim)), self._revisions.get(uid_of(pod))
        created = int(newcomer.first) if newcomer else revision_of(pod)
        return bool(harmed and harmed.disruption and int(harmed.disrupted) > created)

    def events(self, about: Json, reason: str | None = None) -> list[Json]:
        """The events about an object, oldest first."""
        # The kubelet puts a node's name where its uid belongs.
        key = "name" if about["kind"] == "Node" else "uid"
        return [
            event
            for event in self.all("Event")
            if dig(event, "involvedObject", key) == about["metadata"][key]
            and dig(event, "involvedObject", "kind") == about["kind"]
            and reason in (None, event.get("reason"))
        ]

    def _note_revision(self, pod: Json) -> None:
        known, disruption = self._revisions.get(uid_of(pod)), disruption_of(pod)
        if known is None or known.disruption != disruption:
            if disruption == PREEMPTION:
                self.preempted_at = self.at
            revision = pod["metadata"].get("resourceVersion", "0")
            self._revisions[uid_of(pod)] = _Revisions(
                known.first if known else revision, disruption, revision
            )

    def _require(self, kind: str) -> None:
        if kind in self._unrecorded:
            raise Unsupported(f"{kind} objects are not recorded: {self._unrecorded[kind]}")
        if self.watched is not None and kind not in self.watched:
            raise HarnessError(
                f"{kind} objects are not recorded; read them with `cluster.api` in `expect.retrying`"
            )


def _remember(objects: dict[str, Json], obj: Json) -> str | None:
    """Gives the uid that had to make room."""
    objects[uid_of(obj)] = obj
    if len(objects) <= _REMEMBERED:
        return None
    oldest = next(iter(objects))
    del objects[oldest]
    return oldest
