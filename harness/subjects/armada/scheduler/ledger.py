"""The jobs and their events, in memory. Every change of a job's state is made here."""

import itertools
import threading
from collections import defaultdict
from dataclasses import replace
from typing import Any

from armada_client.armada import event_pb2
from armada_client.k8s.io.api.core.v1.generated_pb2 import PodSpec

from harness.subjects.armada.scheduler.gangs import FAIL_FAST
from harness.subjects.armada.scheduler.intake import Entry, Run, entry_for, new_id
from harness.subjects.armada.scheduler.settings import CLUSTER_ID, POOL, Settings
from harness.subjects.armada.wire import from_json

_MOST_ATTEMPTS = 4


class Ledger:
    """Hold `lock` around every use. It is notified of each event."""

    def __init__(self, settings: Settings) -> None:
        self.lock = threading.Condition()
        self.entries: dict[str, Entry] = {}
        self.live: dict[str, Entry] = {}
        self.events: dict[tuple[str, str], list[Any]] = defaultdict(list)  # by queue and job set
        self.settings = settings
        self._client_ids: dict[tuple[str, str], str] = {}
        self._sequence = itertools.count(1)

    def submit(self, request: Any, owner: str) -> list[str]:
        """Take in all of a valid request, or none of it."""
        queue, items = request.queue, request.job_request_items
        common = {"queue": queue, "job_set": request.job_set_id, "owner": owner, "settings": self.settings}
        entries = [entry_for(item, sequence=next(self._sequence), **common) for item in items]
        described = [describe(entry) for entry in entries]
        earlier = [self._client_ids.get((queue, item.client_id)) for item in items]
        for item, entry, job, duplicate in zip(items, entries, described, earlier, strict=True):
            if not duplicate:
                if item.client_id:
                    self._client_ids[queue, item.client_id] = entry.job.id
                self.entries[entry.job.id] = self.live[entry.job.id] = entry
                self.emit(entry, "submitted", job=job)
                self.emit(entry, "queued")
        return [duplicate or entry.job.id for entry, duplicate in zip(entries, earlier, strict=True)]

    def live_in(self, queue: str, job_set: str, ids: list[str] | None = None) -> list[Entry]:
        found = self.live.values() if ids is None else filter(None, map(self.live.get, dict.fromkeys(ids)))
        return [entry for entry in found if (entry.job.queue, entry.job_set) == (queue, job_set)]

    def gang_of(self, entry: Entry) -> list[Entry]:
        """The live members of its gang, itself among them."""
        if entry.job.gang is None:
            return [entry]
        return [
            other
            for other in self.live.values()
            if other.job.queue == entry.job.queue
            and other.job.gang
            and other.job.gang.id == entry.job.gang.id
        ]

    def lease(self, entry: Entry, node: str) -> None:
        entry.job = replace(entry.job, node=node, leased=next(self._sequence))
        entry.runs.append(Run(new_id(), node))
        self.advance(entry, "leased", cluster_id=CLUSTER_ID, pool=POOL)

    def return_lease(self, entry: Entry, reason: str) -> None:
        """The pod could not start, but might elsewhere."""
        if entry.annotations.get(FAIL_FAST) == "true":
            self.fail(entry, reason)
            return
        entry.job = replace(entry.job, node=None, leased=0)
        entry.state, entry.vetted = "QUEUED", False
        self.emit(entry, "lease_returned", cluster_id=CLUSTER_ID, reason=reason, run_attempted=True)
        if len(entry.runs) >= _MOST_ATTEMPTS:
            self.give_up(entry, reason)

    def give_up(self, entry: Entry, reason: str) -> None:
        self.fail(entry, f"After {len(entry.runs)} attempts this job will no longer be retried: {reason}")

    def advance(self, entry: Entry, event: str, **fields: Any) -> None:
        """Move to the state that the event is named after."""
        self._enter(entry, event.upper())
        self.emit(entry, event, **fields)

    def fail(self, entry: Entry, reason: str, *, state: str = "FAILED", **fields: Any) -> None:
        entry.error = reason
        self._enter(entry, state)
        self.emit(entry, "failed", reason=reason, **fields)

    def reject(self, entry: Entry, reason: str) -> None:
        self.fail(entry, reason, state="REJECTED", cause="Rejected", failure_subcategory="job-rejected")

    def preempt(self, entry: Entry, reason: str, **fields: str) -> None:
        self.emit(
            entry, "preempted", cluster_id=CLUSTER_ID, run_id=entry.runs[-1].id, reason=reason, **fields
        )
        self.fail(entry, reason, state="PREEMPTED")

    def request_preemption(self, entries: list[Entry], user: str, reason: str) -> None:
        for entry in entries:
            self.emit(entry, "preempting", requestor=user, reason=reason)
        text = f"Preempted by {user} - {reason}" if reason else f"Preempted by {user}"
        named = {entry.job.id for entry in entries}
        for entry in entries:
            if entry.holds_lease and entry.job.priority_class.preemptible:
                for member in self.gang_of(entry):
                    if member.holds_lease:
                        self.preempt(member, text, requestor=user if member.job.id in named else "")

    def cancel(self, entry: Entry, user: str) -> None:
        self.emit(entry, "cancelling", requestor=user)
        self.advance(entry, "cancelled", requestor=user)

    def reprioritize(self, entry: Entry, priority: int, user: str) -> None:
        if priority != entry.job.priority:
            entry.job = replace(entry.job, priority=priority)
            self.emit(entry, "reprioritized", new_priority=priority, requestor=user)

    def emit(self, entry: Entry, event: str, **fields: Any) -> None:
        identity = {"job_id": entry.job.id, "job_set_id": entry.job_set, "queue": entry.job.queue}
        content: dict[str, Any] = {event: identity | fields}
        message = event_pb2.EventMessage(**content)
        getattr(message, event).created.GetCurrentTime()
        self.events[entry.job.queue, entry.job_set].append(message)
        self.lock.notify_all()

    def _enter(self, entry: Entry, state: str) -> None:
        entry.state = state
        if not entry.is_live:
            del self.live[entry.job.id]


def describe(entry: Entry) -> dict[str, Any]:
    """The fields of the API's Job."""
    return {
        "id": entry.job.id,
        "job_set_id": entry.job_set,
        "queue": entry.job.queue,
        "namespace": entry.namespace,
        "labels": entry.labels,
        "annotations": entry.annotations,
        "owner": entry.owner,
        "priority": entry.job.priority,
        "pod_spec": from_json(PodSpec, entry.spec),
    }
