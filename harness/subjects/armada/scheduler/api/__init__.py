"""Armada's gRPC services, on the stubs of armada-client."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from armada_client.armada import event_pb2_grpc, job_pb2_grpc, submit_pb2_grpc

from harness.subjects.armada.scheduler.api.queries import EventService, JobsService
from harness.subjects.armada.scheduler.api.queue_service import QueueService
from harness.subjects.armada.scheduler.api.submit_service import SubmitService
from harness.subjects.armada.scheduler.ledger import Ledger
from harness.subjects.armada.scheduler.queues import Queues
from harness.subjects.armada.scheduler.settings import Settings

_MOST_CALLS = 256  # at once; each watch holds a thread


def build_server(ledger: Ledger, queues: Queues, settings: Settings) -> grpc.Server:
    """A server that has no port yet."""
    server = grpc.server(
        ThreadPoolExecutor(_MOST_CALLS, "armada"),
        maximum_concurrent_rpcs=_MOST_CALLS,
        options=[("grpc.so_reuseport", 0)],  # or a second scheduler would share the port in silence
    )
    submit_pb2_grpc.add_QueueServiceServicer_to_server(QueueService(queues), server)
    submit_pb2_grpc.add_SubmitServicer_to_server(SubmitService(ledger, queues, settings), server)
    event_pb2_grpc.add_EventServicer_to_server(EventService(ledger, queues), server)
    job_pb2_grpc.add_JobsServicer_to_server(JobsService(ledger, queues), server)
    return server
