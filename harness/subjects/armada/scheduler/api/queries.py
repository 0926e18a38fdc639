"""Reading events and the state of jobs."""

from collections.abc import Iterator
from typing import Any

from armada_client.armada import event_pb2, event_pb2_grpc, health_pb2, job_pb2, job_pb2_grpc
from grpc import ServicerContext, StatusCode

from harness.subjects.armada.scheduler.intake import Entry
from harness.subjects.armada.scheduler.ledger import Ledger, describe
from harness.subjects.armada.scheduler.queues import Queues
from harness.subjects.armada.scheduler.refusal import RequestRefused, rpc
from harness.subjects.armada.scheduler.settings import CLUSTER_ID, POOL

_MOST_IDS = 500


class EventService(event_pb2_grpc.EventServicer):  # type: ignore[misc]
    def __init__(self, ledger: Ledger, queues: Queues) -> None:
        self._ledger = ledger
        self._queues = queues

    def Health(self, request: Any, context: ServicerContext) -> Any:
        return health_pb2.HealthCheckResponse(status=health_pb2.HealthCheckResponse.SERVING)

    @rpc
    def GetJobSetEvents(self, request: Any, context: ServicerContext) -> Iterator[Any]:
        caller = self._queues.caller(context)
        if (queue := self._queues.cached(request.queue)) is None:
            raise RequestRefused(f"Queue {request.queue} does not exist", StatusCode.NOT_FOUND)
        caller.require("watch", queue)
        after = request.from_message_id or "0"  # an event's id is its place in the set, from 1
        if not after.isdecimal() or len(after) > 18:
            raise RequestRefused(f"{after!r} is not the id of an event")
        with self._ledger.lock:
            events = self._ledger.events[request.queue, request.id]
        if request.errorIfMissing and not events:
            raise RequestRefused(
                f"Jobset {request.id} for queue {request.queue} does not exist", StatusCode.NOT_FOUND
            )
        sent = int(after)
        context.add_callback(self._wake)
        while True:
            with self._ledger.lock:
                while request.watch and len(events) <= sent and context.is_active():
                    self._ledger.lock.wait()
                unsent = events[sent:]
            if not unsent:
                return
            for message in unsent:
                sent += 1
                yield event_pb2.EventStreamMessage(id=str(sent), message=message)

    def _wake(self) -> None:
        with self._ledger.lock:
            self._ledger.lock.notify_all()


class JobsService(job_pb2_grpc.JobsServicer):  # type: ignore[misc]
    def __init__(self, ledger: Ledger, queues: Queues) -> None:
        self._ledger = ledger
        self._queues = queues

    @rpc
    def GetJobStatus(self, request: Any, context: ServicerContext) -> Any:
        with self._ledger.lock:
            states = {entry.job.id: entry.state for entry in self._find(request, context)}
        return job_pb2.JobStatusResponse(job_states=dict.fromkeys(request.job_ids, "UNKNOWN") | states)

    @rpc
    def GetJobErrors(self, request: Any, context: ServicerContext) -> Any:
        with self._ledger.lock:
            errors = {entry.job.id: entry.error for entry in self._find(request, context)}
        return job_pb2.JobErrorsResponse(job_errors=errors)

    @rpc
    def GetJobDetails(self, request: Any, context: ServicerContext) -> Any:
        with self._ledger.lock:
            details = {entry.job.id: _details(entry, request) for entry in self._find(request, context)}
        return job_pb2.JobDetailsResponse(job_details=details)

    @rpc
    def GetActiveQueues(self, request: Any, context: ServicerContext) -> Any:
        """Those with a job that holds a lease. A job that waits has no pool yet."""
        self._queues.caller(context)
        with self._ledger.lock:
            names = sorted({entry.job.queue for entry in self._ledger.live.values() if entry.holds_lease})
        by_pool = {POOL: job_pb2.ActiveQueues(queues=names)} if names else {}
        return job_pb2.GetActiveQueuesResponse(active_queues_by_pool=by_pool)

    def _find(self, request: Any, context: ServicerContext) -> Iterator[Entry]:
        self._queues.caller(context)
        if len(request.job_ids) > _MOST_IDS:
            raise RequestRefused(f"a request may name at most {_MOST_IDS} jobs", StatusCode.UNKNOWN)
        return filter(None, map(self._ledger.entries.get, request.job_ids))


def _details(entry: Entry, request: Any) -> Any:
    returned = "RUNS_STATE_LEASE_RETURNED"  # the API's spelling
    runs: list[Any] = [
        {"run_id": run.id, "job_id": entry.job.id, "cluster": CLUSTER_ID, "node": run.node, "state": returned}
        for run in entry.runs
    ]
    if entry.job.node is not None:
        runs[-1]["state"] = f"RUN_STATE_{entry.state}"
    return job_pb2.JobDetails(
        job_id=entry.job.id,
        queue=entry.job.queue,
        jobset=entry.job_set,
        namespace=entry.namespace,
        state=entry.state,
        latest_run_id=entry.runs[-1].id if entry.runs else "",
        job_spec=describe(entry) if request.expand_job_spec else None,
        job_runs=runs if request.expand_job_run else None,
    )
