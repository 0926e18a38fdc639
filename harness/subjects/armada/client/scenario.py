"""An Armada installation for one scenario, seen through its public API alone."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from armada_client.armada import job_pb2, submit_pb2

from harness.cluster import Cluster, Namespace
from harness.errors import SetupFailed
from harness.expect import Expect
from harness.expect.failure import ExpectationFailed
from harness.expect.objects import that
from harness.kube.objects import Json, name_of
from harness.polling import Pace, poll
from harness.subjects.armada.client.conditions import ended, reach
from harness.subjects.armada.client.connection import Connection, Refused
from harness.subjects.armada.client.jobs import Job, job
from harness.subjects.armada.client.notes import TOPIC
from harness.subjects.armada.client.queue import JOB_SET, Queue
from harness.subjects.armada.client.room import Room, fill_other_nodes, room_on
from harness.subjects.armada.client.target import DEFAULT, PREEMPTIBLE, Target

_NODE_LAG = Pace(90, 2, 5)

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
        room = room_on(self._cluster, slots)
        if not self.target.bundled:
            self._await_offer(room, slots)
        return room

    def _await_offer(self, room: Room, slots: int) -> None:
        """Armada rejects for good a job that does not fit its picture of the nodes, which it renews once a
        minute. That picture may still show an earlier test's ballast or taint."""

        def attempt() -> Job:
            (probe,) = queue.submit(job("probe", DEFAULT, on=room, slots=slots, parked=True))
            self._expect.eventually(
                that("it is leased or rejected", lambda _: probe.holds_lease or probe.has_ended)
            )
            return probe

        with self._cluster.recorder.step(f"wait until Armada offers {name_of(room.node)}"):
            queue = self.queue(f"probe-{name_of(room.node)}")
            probe = poll(attempt, _NODE_LAG, until=lambda probe: "leased" in probe.kinds)
            self.remove(self.queues.pop())
        if "leased" not in probe.kinds:
            raise SetupFailed(f"Armada does not offer {name_of(room.node)}: a job that fits it is {probe}")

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
        """The job's pod. It is found by label, since a short job may end with no `running` event."""
        for pod in self._cluster.api.list("Pod", self._namespace.name, labels=f"armada_job_id={job.id}"):
            return pod
        raise AssertionError(f"{job.name} has no pod: it is {job}")

    def status_of(self, job: Job) -> str:
        """The job's status in the API, which may lag behind its events."""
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
            # An unknown queue gets the same status as a missing permission, and must not pass for one.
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
