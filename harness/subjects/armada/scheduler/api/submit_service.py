"""Submitting, cancelling, preempting and reprioritizing jobs."""

from typing import Any

from armada_client.armada import health_pb2, submit_pb2, submit_pb2_grpc
from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext, StatusCode

from harness.subjects.armada.scheduler.api.queue_service import QueueCalls
from harness.subjects.armada.scheduler.intake import clamp_priority
from harness.subjects.armada.scheduler.ledger import Ledger
from harness.subjects.armada.scheduler.queues import Queues
from harness.subjects.armada.scheduler.refusal import RequestRefused, rpc
from harness.subjects.armada.scheduler.settings import Settings
from harness.subjects.armada.scheduler.validation import validate
from harness.subjects.armada.wire import STAND_IN_HEADER, Misfit

_LONGEST_REASON = 50


class SubmitService(QueueCalls, submit_pb2_grpc.SubmitServicer):  # type: ignore[misc]
    def __init__(self, ledger: Ledger, queues: Queues, settings: Settings) -> None:
        super().__init__(queues)
        self._ledger = ledger
        self._settings = settings

    def Health(self, request: Any, context: ServicerContext) -> Any:
        context.send_initial_metadata((STAND_IN_HEADER,))
        return health_pb2.HealthCheckResponse(status=health_pb2.HealthCheckResponse.SERVING)

    @rpc
    def SubmitJobs(self, request: Any, context: ServicerContext) -> Any:
        user = self._permit("submit", request.queue, context, if_absent=StatusCode.PERMISSION_DENIED)
        validate(request, self._settings)
        try:
            with self._ledger.lock:
                ids = self._ledger.submit(request, user)
        except Misfit as misfit:
            raise RequestRefused(str(misfit)) from None
        return submit_pb2.JobSubmitResponse(
            job_response_items=[submit_pb2.JobSubmitResponseItem(job_id=job_id) for job_id in ids]
        )

    @rpc
    def CancelJobs(self, request: Any, context: ServicerContext) -> Any:
        user = self._permit_on_set("cancel", request, context)
        ids = list(dict.fromkeys(filter(None, [*request.job_ids, request.job_id])))
        with self._ledger.lock:
            for entry in self._ledger.live_in(request.queue, request.job_set_id, ids or None):
                self._ledger.cancel(entry, user)
        return submit_pb2.CancellationResult(cancelled_ids=ids)

    @rpc
    def CancelJobSet(self, request: Any, context: ServicerContext) -> Any:
        user = self._permit_on_set("cancel", request, context)
        states = {name for name, number in submit_pb2.JobState.items() if number in request.filter.states}
        if ("PENDING" in states) != ("RUNNING" in states):
            raise RequestRefused(
                "unsupported state combination: PENDING and RUNNING go together", StatusCode.UNKNOWN
            )
        with self._ledger.lock:
            for entry in self._ledger.live_in(request.queue, request.job_set_id):
                if not states or ("RUNNING" if entry.holds_lease else "QUEUED") in states:
                    self._ledger.cancel(entry, user)
        return Empty()

    @rpc
    def PreemptJobs(self, request: Any, context: ServicerContext) -> Any:
        user = self._permit_on_set("preempt", request, context)
        with self._ledger.lock:
            entries = self._ledger.live_in(request.queue, request.job_set_id, list(request.job_ids))
            self._ledger.request_preemption(entries, user, request.reason)
        return submit_pb2.PreemptionResult(preemption_results=dict.fromkeys(request.job_ids, ""))

    @rpc
    def ReprioritizeJobs(self, request: Any, context: ServicerContext) -> Any:
        user = self._permit_on_set("reprioritize", request, context)
        ids, priority = list(request.job_ids), clamp_priority(request.new_priority)
        with self._ledger.lock:
            for entry in self._ledger.live_in(request.queue, request.job_set_id, ids or None):
                if ids:
                    self._ledger.emit(entry, "reprioritizing", new_priority=priority, requestor=user)
                self._ledger.reprioritize(entry, priority, user)
        covered = ids or [f"all jobs in job set {request.job_set_id}"]
        return submit_pb2.JobReprioritizeResponse(reprioritization_results=dict.fromkeys(covered, ""))

    def _permit_on_set(self, verb: str, request: Any, context: ServicerContext) -> str:
        if not request.queue:
            raise RequestRefused("queue cannot be empty")
        if not request.job_set_id:
            raise RequestRefused("jobset cannot be empty")
        if len(getattr(request, "reason", "").encode()) > _LONGEST_REASON:
            raise RequestRefused(f"reason cannot be longer than {_LONGEST_REASON} bytes")
        return self._permit(verb, request.queue, context, if_absent=StatusCode.UNKNOWN)

    def _permit(self, verb: str, name: str, context: ServicerContext, *, if_absent: StatusCode) -> str:
        caller = self._queues.caller(context)
        if (queue := self._queues.cached(name)) is None:
            raise RequestRefused(f'could not find queue "{name}"', if_absent)
        caller.require(verb, queue)
        return caller.name
