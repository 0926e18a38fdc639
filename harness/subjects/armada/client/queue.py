"""One scenario's queue, with its one job set, whose events go into the history."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from armada_client.armada.submit_pb2 import JobSubmitRequestItem

from harness.clock import scaled
from harness.cluster import Cluster
from harness.cluster.manifest_defaults import fitted
from harness.errors import HarnessError, Inconclusive, SetupFailed
from harness.expect import Expect
from harness.kube.objects import Json
from harness.polling import Pace, poll
from harness.subjects.armada.client.conditions import reach
from harness.subjects.armada.client.connection import Connection, Refused
from harness.subjects.armada.client.jobs import Job, Submission
from harness.subjects.armada.client.notes import TOPIC, note_of
from harness.subjects.armada.client.target import Target
from harness.subjects.armada.wire import from_json

T = TypeVar("T")

JOB_SET = "kube-harness"
_QUEUE_LAG_SECONDS = 40  # Armada renews its cache of queues every ten, on each server by itself
_RETRY_SECONDS = 0.25
_CHATTER = (None, "utilisation", "ingress_info")


def patiently(call: Callable[[], T]) -> T:
    """Repeat a call while the server does not know a new queue yet."""

    def is_unknown(error: BaseException) -> bool:
        return isinstance(error, Refused) and (
            "could not find queue" in error.text or error.code == "NOT_FOUND"
        )

    return poll(call, Pace(_QUEUE_LAG_SECONDS), until=lambda _: True, retry=is_unknown)


class Queue:
    def __init__(
        self, name: str, connection: Connection, target: Target, cluster: Cluster, namespace: str
    ) -> None:
        self.name = name
        self._connection = connection
        self._target = target
        self._cluster = cluster
        self._namespace = namespace
        self._jobs: dict[str, Job] = {}
        self._closed = threading.Event()
        self._recording = threading.Lock()
        threading.Thread(target=self._follow, name=f"events of {name}", daemon=True).start()

    @property
    def jobs(self) -> list[Job]:
        return list(self._jobs.values())

    def job(self, job_id: str) -> Job:
        return self._jobs.setdefault(job_id, Job(job_id, job_id, self.name))

    def entry(self, submission: Submission) -> Json:
        """As it would stand in a job file."""
        spec = fitted(submission.pod, self._cluster, self._namespace, dry_run=True)["spec"]
        if submission.role:
            spec["priorityClassName"] = self._target.class_named(submission.role)
        annotations = dict(submission.annotations)
        return {
            "namespace": self._namespace,
            "priority": submission.priority,
            "annotations": annotations,
            "podSpec": spec,
        }

    def submit(self, *submissions: Submission) -> list[Job]:
        """In one request, so that one round sees them all."""
        items: list[Any] = [from_json(JobSubmitRequestItem, self.entry(one)) for one in submissions]
        with self._cluster.recorder.step(
            f"submit {', '.join(one.name for one in submissions)} to {self.name}"
        ):
            ids = patiently(lambda: self._connection.submit(self.name, JOB_SET, items))
        for job_id, submission in zip(ids, submissions, strict=True):
            self.job(job_id).name = submission.name
        return [self.job(job_id) for job_id in ids]

    def start(self, *submissions: Submission) -> list[Job]:
        """Submit, and wait until all run. This is set-up, so a failure is a broken test."""
        started = self.submit(*submissions)
        try:
            Expect(self._cluster.recorder).eventually(reach("running", *started))
        except AssertionError as error:
            raise SetupFailed(f"could not start jobs in {self.name}\n{error}") from None
        return started

    def preempt(self, job: Job, reason: str = "", *, by: Connection | None = None) -> None:
        with self._cluster.recorder.step(f"preempt {job.name}"):
            patiently(lambda: (by or self._connection).preempt(self.name, JOB_SET, [job.id], reason))

    def reprioritize(self, job: Job, priority: float) -> None:
        with self._cluster.recorder.step(f"give {job.name} priority {priority:g}"):
            patiently(lambda: self._connection.reprioritize(self.name, JOB_SET, [job.id], priority))

    def cancel(self, job: Job) -> None:
        with self._cluster.recorder.step(f"cancel {job.name}"):
            patiently(lambda: self._connection.cancel(self.name, JOB_SET, job.id))

    def cancel_all(self) -> None:
        patiently(lambda: self._connection.cancel_set(self.name, JOB_SET))

    def flush(self) -> None:
        """Return once the history has every event that the jobs have."""
        with self._recording:
            pass

    def stop_following(self) -> None:
        self._closed.set()

    def _follow(self) -> None:
        """A broken stream is picked up where it ended. One that stays broken makes the test inconclusive."""
        last, broken_since = "", None
        while True:
            began = time.monotonic()
            try:
                for message in self._connection.events(self.name, JOB_SET, after=last, watch=True):
                    last, broken_since = message.id, None
                    self._record(message.message)
                trouble = "the server ended the watch"
            except HarnessError as error:
                trouble = str(error)
            except Exception as error:  # a dead follower must never look like a quiet queue
                self._give_up(repr(error))
                return
            now = time.monotonic()
            if broken_since is None or now - began > _QUEUE_LAG_SECONDS:  # a proxy may end an idle stream
                broken_since = now
            if now - broken_since > scaled(_QUEUE_LAG_SECONDS):
                self._give_up(trouble)
                return
            if self._closed.wait(_RETRY_SECONDS):
                return

    def _record(self, message: Any) -> None:
        kind = message.WhichOneof("events")
        if kind not in _CHATTER:
            event = getattr(message, kind)
            with self._recording:  # the job first, since the note wakes those who wait on it
                self.job(event.job_id).events.append((kind, event))
                self._cluster.recorder.note(TOPIC, note_of(kind, event, self._target))

    def _give_up(self, trouble: str) -> None:
        if not self._closed.is_set():
            self._cluster.recorder.interrupt(Inconclusive(f"the events of {self.name} are lost: {trouble}"))
