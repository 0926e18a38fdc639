"""The scheduler's API and ledger without an executor, and rounds on demand."""

from armada_client.armada.submit_pb2 import JobSubmitRequestItem

from harness.subjects.armada.client.connection import Connection, Endpoint
from harness.subjects.armada.scheduler.api import build_server
from harness.subjects.armada.scheduler.ledger import Ledger
from harness.subjects.armada.scheduler.nodes import pool_of
from harness.subjects.armada.scheduler.queues import Queues
from harness.subjects.armada.scheduler.rounds import run_round, vet
from harness.subjects.armada.scheduler.settings import Settings
from harness.subjects.armada.wire import from_json

SMALL = {"cpu": "1", "memory": "8Mi"}


def container(requests=SMALL, limits=None, **fields):
    resources = {"requests": requests, "limits": requests if limits is None else limits}
    return {"name": "main", "image": "image", "resources": resources, **fields}


def item(spec=None, **fields):
    job = {"namespace": "ns", "podSpec": {"containers": [container()], **(spec or {})}}
    return from_json(JobSubmitRequestItem, job | fields)


def gang(size, name="g", **more):
    annotations = {"gangId": name, "gangCardinality": str(size), **more}
    return {f"armadaproject.io/{key}": value for key, value in annotations.items()}


def node(name, jobs=2, **spec):
    """With room for so many jobs made by `item`."""
    allocatable = {"cpu": str(jobs + 1), "memory": "1Gi", "ephemeral-storage": "1Ti"}
    status = {"allocatable": allocatable, "conditions": [{"type": "Ready", "status": "True"}]}
    return {"metadata": {"name": name, "labels": {"name": name}}, "spec": spec, "status": status}


class PaperArmada:
    def __init__(self, **settings):
        self.settings = Settings(**settings)
        self.ledger, self.queues = Ledger(self.settings), Queues(self.settings)
        self.server = build_server(self.ledger, self.queues, self.settings)
        self.url = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"
        self.client = self.connect(self.settings.administrator)

    def __enter__(self):
        self.server.start()
        self.client.__enter__().create_queue("q")
        return self

    def __exit__(self, *_):
        self.client.__exit__()
        self.server.stop(0).wait()

    def connect(self, credentials):
        return Connection(Endpoint.parse(self.url), credentials)

    def submit(self, *items):
        return self.client.submit("q", "set", items)

    def round(self, *nodes):
        with self.ledger.lock:
            vet(self.ledger, nodes, pool_of(nodes, []))
            run_round(self.ledger, nodes, pool_of(nodes, []), self.queues.for_round())

    def events(self, job=None):
        """Pairs of kind and event."""
        messages = [each.message for each in self.client.events("q", "set")]
        pairs = [(one.WhichOneof("events"), getattr(one, one.WhichOneof("events"))) for one in messages]
        return [(kind, event) for kind, event in pairs if job in (None, event.job_id)]

    def kinds(self, job):
        return [kind for kind, _ in self.events(job)]

    def last(self, job):
        return self.events(job)[-1][1]
