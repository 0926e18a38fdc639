"""An Armada installation for one scenario, seen through its public API alone."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from armada_client.armada import job_pb2, submit_pb2

from harness.cluster import Cluster, Namespace
from harness.expect import Expect
from harness.expect.failure import ExpectationFailed
from harness.kube.objects import Json
from harness.subjects.armada.client.conditions import ended, reach
from harness.subjects.armada.client.connection import Connection, Refused
from harness.subjects.armada.client.jobs import Job, job
from harness.subjects.armada.client.notes import TOPIC
from harness.subjects.armada.client.queue import JOB_SET, Queue
from harness.subjects.armada.client.room import Room, fill_other_nodes, room_on
from harness.subjects.armada.client.target import PREEMPTIBLE, Target

# It fits any gap, comes last in its queue and never gets a container, so it changes no decision.
_WITNESS = job(
    "witness",
    PREEMPTIBLE,
    priority=2**32 - 1,
    requests={"cpu": "1m", "memory": "1Mi", "ephemeral-storage": "1Mi"},
    parked=True,
)


class Armada:
    """Made by `open_armada`."""

    job_set = JOB_SET

    def __init__(
        self, target: Target, connection: Connection, cluster: Cluster, namespace: Namespace
    ) -> None:
        self.target = target
        self.queues: list[Queue] = []
        self._connection = connection
        self._cluster = cluster
        self._namespace = namespace
        self._expect = Expect(cluster.recorder)

    def queue(self, name: str = "a", *, factor: float = 1, everyone_may: tuple[str, ...] = ()) -> Queue:
        """A queue of this scenario's own. Their full names sort as the short ones do."""
        name = self._cluster.unique(name)
        grants = [{"subjects": [{"kind": "Group", "name": "everyone"}], "verbs": everyone_may}]
        self._connection.create_queue(name, factor, permissions=grants if everyone_may else [])
        self.queues.append(Queue(name, self._connection, self.target, self._cluster, self._namespace.name))
        about = {"factor": factor, "lag": self.target.lag, "target": self.target.label}
        self._cluster.recorder.note(TOPIC, {"event": "queue", "queue": name, **about})
        return self.queues[-1]

    def node(self, *, slots: int) -> Room:
        """A worker with room for exactly so many jobs that are `on` it."""
        return room_on(self._cluster, slots)

    def pool(self, *, slots: int) -> Room:
        """Like `node`, and it is all that there is to share."""
        with self._cluster.recorder.step(f"shrink the pool to {slots} slots"):
            room = self.node(slots=slots)
            fill_other_nodes(self._cluster, self._namespace, room)
            return room

    def settle(self) -> None:
        """Return once a round has seen all that was asked so far, and its events are in.

        Only a job set's own events are ordered, so each queue gets a witness job. Its lease shows the round,
        and its end, asked for after every lease, follows whatever else that round decided.
        """
        __tracebackhide__ = True
        with self._cluster.recorder.step("wait for a scheduling round"):
            witnesses = {queue: queue.submit(_WITNESS)[0] for queue in self.queues}
            self._expect.eventually(reach("leased", *witnesses.values()))
            for queue, witness in witnesses.items():
                queue.cancel(witness)
            self._expect.eventually(ended(*witnesses.values()))

    def pod_of(self, job: Job) -> Json:
        running = job.event("running")
        return self._cluster.api.get("Pod", running.pod_name, running.pod_namespace)

    def status_of(self, job: Job) -> str:
        request = job_pb2.JobStatusRequest(job_ids=[job.id])
        answer: Any = self._connection.call(self._connection.stubs.job_stub.GetJobStatus, request)
        return str(submit_pb2.JobState.Name(answer.job_states[job.id]))

    @contextmanager
    def refusal(self, code: str, saying: str = "") -> Iterator[None]:
        """Require that Armada refuses the block's call with that gRPC status and those words."""
        __tracebackhide__ = True
        expected = f'refusal {code} "{saying}"' if saying else f"refusal {code}"
        try:
            yield
        except Refused as refused:
            # An unknown queue is PERMISSION_DENIED too, and must not pass for a missing permission.
            if refused.code != code or saying not in refused.text or "could not find queue" in refused.text:
                raise ExpectationFailed(expected, str(refused)) from None
        else:
            raise ExpectationFailed(expected, "the call was accepted")

    def remove(self, queue: Queue) -> None:
        """Cancel its jobs and delete it. Armada would go on running the jobs of a deleted queue."""
        with ExitStack() as finally_:
            finally_.callback(self._connection.delete_queue, queue.name)
            finally_.callback(queue.stop_following)
            queue.cancel_all()
            if queue.jobs:
                self._expect.eventually(ended(*queue.jobs))


@contextmanager
def open_armada(target: Target, cluster: Cluster, namespace: Namespace) -> Iterator[Armada]:
    with target.connect() as connection, ExitStack() as teardown:
        armada = Armada(target, connection, cluster, namespace)
        try:
            yield armada
        finally:
            for queue in armada.queues:
                teardown.callback(armada.remove, queue)
