"""Making, reading and removing queues."""

import copy
from collections.abc import Iterator
from typing import Any

from armada_client.armada import submit_pb2, submit_pb2_grpc
from google.protobuf.empty_pb2 import Empty
from grpc import ServicerContext

from harness.subjects.armada.scheduler.queues import Queues
from harness.subjects.armada.scheduler.refusal import RequestRefused, rpc


class QueueCalls:
    """The calls that Submit has too."""

    def __init__(self, queues: Queues) -> None:
        self._queues = queues

    @rpc
    def CreateQueue(self, request: Any, context: ServicerContext) -> Any:
        self._queues.caller(context).require("change queues")
        self._queues.put(request)
        return Empty()

    UpdateQueue = CreateQueue

    @rpc
    def CreateQueues(self, request: Any, context: ServicerContext) -> Any:
        return submit_pb2.BatchQueueCreateResponse(failed_queues=list(self._put_each(request, context)))

    @rpc
    def UpdateQueues(self, request: Any, context: ServicerContext) -> Any:
        return submit_pb2.BatchQueueUpdateResponse(failed_queues=list(self._put_each(request, context)))

    @rpc
    def DeleteQueue(self, request: Any, context: ServicerContext) -> Any:
        self._queues.caller(context).require("change queues")
        self._queues.delete(request.name)
        return Empty()

    @rpc
    def GetQueue(self, request: Any, context: ServicerContext) -> Any:
        self._queues.caller(context)
        return self._queues.get(request.name)

    @rpc
    def GetQueues(self, request: Any, context: ServicerContext) -> Iterator[Any]:
        self._queues.caller(context)
        for queue in self._queues.by_name()[: request.num or None]:
            yield submit_pb2.StreamingQueueMessage(queue=queue)
        yield submit_pb2.StreamingQueueMessage(end=submit_pb2.EndMarker())

    def _put_each(self, request: Any, context: ServicerContext) -> Iterator[Any]:
        self._queues.caller(context).require("change queues")
        for queue in request.queues:
            try:
                self._queues.put(queue)
            except RequestRefused as refusal:
                yield {"queue": queue, "error": str(refusal)}


class QueueService(QueueCalls, submit_pb2_grpc.QueueServiceServicer):  # type: ignore[misc]
    @rpc
    def CordonQueue(self, request: Any, context: ServicerContext) -> Any:
        return self._set_cordon(request.name, context, cordoned=True)

    @rpc
    def UncordonQueue(self, request: Any, context: ServicerContext) -> Any:
        return self._set_cordon(request.name, context, cordoned=False)

    def _set_cordon(self, name: str, context: ServicerContext, *, cordoned: bool) -> Empty:
        self._queues.caller(context).require("change queues")
        queue = copy.deepcopy(self._queues.get(name))
        queue.cordoned = cordoned
        self._queues.put(queue)
        return Empty()
