"""The bundled scheduler's refusals, permissions and transport."""

import re
from contextlib import contextmanager

import grpc
import pytest
from armada_client.armada import job_pb2, submit_pb2
from armada_client.client import ArmadaClient

from harness.errors import HarnessError
from harness.pki import Authority
from harness.subjects.armada.client.connection import Connection, Endpoint, Refused
from harness.subjects.armada.credentials import Credentials
from harness.subjects.armada.scheduler.api import build_server
from tests.armada.paper import SMALL, container, gang, item

SPEC = {"containers": [container()]}
PREFERENCE = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1}]}}
NONSENSE = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "k", "operator": "Like"}]}]}


@contextmanager
def refused(code, text):
    with pytest.raises(Refused, match=f"^{code}: .*{re.escape(text)}"):
        yield


def test_the_bundled_scheduler_says_that_it_is_a_stand_in(paper):
    assert paper.client.is_stand_in


def sized(requests, limits=None):
    return item({"containers": [container(requests, limits)]})


def with_quantity(text):
    job = item()
    job.pod_spec.containers[0].resources.requests["cpu"].string = text
    return job


FAULTS = {
    "namespace is a required field": item(namespace=""),
    "Job must contain at least one PodSpec": item(podSpec=None),
    "PodSpec must be nil if PodSpecs is provided": item(podSpecs=[SPEC]),
    "Jobs with multiple pods are not supported": item(podSpec=None, podSpecs=[SPEC, SPEC]),
    "greater than the maximum allowed size": item({"hostname": "x" * 65536}),
    "node affinity is not supported by Armada": item({"affinity": PREFERENCE}),
    "invalid node affinity": item(
        {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": NONSENSE}}}
    ),
    "container main has no resources specified": sized({}),
    "container setup has no resources specified": item({"initContainers": [{"name": "setup"}]}),
    "defines different resources for requests and limits": sized(SMALL, {"cpu": "1"}),
    "defines negative resource request": sized({"cpu": "-1"}),
    "defines negative resource limit": sized({"cpu": "1"}, {"cpu": "-1"}),
    "for requests but not limits": sized({"cpu": "1"}, {"memory": "1Gi"}),
    "with limits smaller than requests": sized({"cpu": "2"}, {"cpu": "1"}),
    "with limits great than 1.00*requests": sized({"cpu": "1"}, {"cpu": "2"}),
    "below server minimum": sized({"memory": "1023Ki"}),
    "is not a quantity": with_quantity("lots"),
    "contains invalid cpu value": item({"initContainers": [container()]}),
    "priority class gold is not supported": item({"priorityClassName": "gold"}),
    "terminationGracePeriodSeconds of 301 must be": item({"terminationGracePeriodSeconds": 301}),
    "is exposed multiple times": item({"containers": [container(ports=[{"containerPort": 80}] * 2)]}),
    "has no containers": item({"containers": []}),
    "client id of length 101 is greater than max allowed length": item(clientId="x" * 101),
    "invalid gang information: gang id is empty": item(annotations=gang(2, "")),
    "is missing": item(annotations={"armadaproject.io/gangId": "g"}),
    "gang cardinality is not parseable": item(annotations=gang("two")),
    "is non-positive": item(annotations=gang(0)),
    "inconsistent gang cardinality": item(annotations=gang(3)),
    "inconsistent PriorityClassName": item({"priorityClassName": "armada-urgent"}, annotations=gang(2)),
    "inconsistent nodeUniformityLabel": item(annotations=gang(2, gangNodeUniformityLabel="zone")),
    "gang jobs may not set fail fast flag": item(annotations=gang(2, failFast="false")),
}


@pytest.mark.parametrize("text", FAULTS)
def test_one_invalid_job_refuses_the_whole_request(paper, text):
    with refused("INVALID_ARGUMENT", text):
        paper.submit(item(annotations=gang(2)), FAULTS[text])
    assert paper.events() == []


@pytest.mark.parametrize(
    ("call", "code", "text"),
    [
        (lambda it: it.submit("q", "", [item()]), "INVALID_ARGUMENT", "job set id is a required field"),
        (lambda it: it.submit("q", "x" * 1024, [item()]), "INVALID_ARGUMENT", "max character length 1024"),
        (lambda it: it.submit("absent", "", [item()]), "PERMISSION_DENIED", "could not find queue"),
        (lambda it: it.submit("q", "s", [item(services=[{"ports": [80]}])]), "UNIMPLEMENTED", "services"),
        (lambda it: it.preempt("", "s", ["j"]), "INVALID_ARGUMENT", "queue cannot be empty"),
        (lambda it: it.cancel("q", "", "j"), "INVALID_ARGUMENT", "jobset cannot be empty"),
        (lambda it: it.reprioritize("absent", "s", [], 1), "UNKNOWN", "could not find queue"),
        (lambda it: it.preempt("q", "s", ["j"], "é" * 26), "INVALID_ARGUMENT", "longer than 50 bytes"),
        (lambda it: it.create_queue("r", 0.5), "INVALID_ARGUMENT", "cannot be lower than 1.0"),
        (lambda it: it.create_queue("r", float("nan")), "INVALID_ARGUMENT", "cannot be lower than 1.0"),
        (lambda it: list(it.events("absent", "s")), "NOT_FOUND", "Queue absent does not exist"),
        (lambda it: list(it.events("q", "s", must_exist=True)), "NOT_FOUND", "Jobset s for queue q does not"),
    ],
)
def test_bad_calls(paper, call, code, text):
    with refused(code, text):
        call(paper.client)


def test_the_official_clients_own_wrappers_work(paper):
    with grpc.insecure_channel(paper.url) as channel:
        client = ArmadaClient(channel)
        failed = client.create_queues(
            [client.create_queue_request(name, n) for name, n in (("a", 2), ("b", 0))]
        )
        job = client.submit_jobs("a", "s", [item()]).job_response_items[0].job_id
        client.cancel_jobs("a", "s", job)

        assert [one.queue.name for one in failed.failed_queues] == ["b"]
        assert [queue.name for queue in client.get_queues()] == ["a", "q"]
        assert re.fullmatch("[0-9a-z]{26}", job)
        assert client.get_job_status([job, "x"]).job_states == {
            job: submit_pb2.CANCELLED,
            "x": submit_pb2.UNKNOWN,
        }
        assert client.get_job_details([job]).job_details[job].queue == "a"
    with refused("UNKNOWN", "500"):
        paper.client.call(
            paper.client.stubs.job_stub.GetJobStatus, job_pb2.JobStatusRequest(job_ids=["j"] * 501)
        )


def test_a_new_queue_can_look_absent(serve):
    with refused("PERMISSION_DENIED", "could not find queue"):
        serve(queue_cache_seconds=1e9).submit(item())


def test_a_guest_may_do_only_what_a_queue_grants(serve):
    guest = Credentials.basic("guest", "one")
    paper = serve(administrator=Credentials.basic("root", "two"), guest=guest)
    grant = {"subjects": [{"kind": "User", "name": "guest"}], "verbs": ["submit"]}
    paper.client.create_queue("q", permissions=[grant])
    with paper.connect(guest) as client:
        (job,) = client.submit("q", "set", [item()])
        with refused("UNKNOWN", "guest lacks permission preempt"):
            client.preempt("q", "set", [job])
        with refused("PERMISSION_DENIED", "guest lacks permission"):
            client.create_queue("q")
    assert paper.events(job)[0][1].job.owner == "guest"
    for stranger in (None, Credentials.basic("root", "one")):
        with paper.connect(stranger) as client, refused("UNAUTHENTICATED", "credentials"):
            client.submit("q", "set", [item()])


def test_tls_needs_the_right_authority(paper, tmp_path):
    authority = Authority.create("ours")
    identity = authority.issue("armada", hosts=["127.0.0.1"])
    server = build_server(paper.ledger, paper.queues, paper.settings)
    secrets = grpc.ssl_server_credentials([(identity.key.encode(), identity.certificate.encode())])
    url = f"127.0.0.1:{server.add_secure_port('127.0.0.1:0', secrets)}"
    (tmp_path / "ours").write_text(authority.certificate)
    (tmp_path / "theirs").write_text(Authority.create("theirs").certificate)
    server.start()
    try:
        with Connection(Endpoint.parse(url, tmp_path / "ours")) as client:
            assert len(client.submit("q", "set", [item()])) == 1
        with (
            pytest.raises(HarnessError, match="with TLS"),
            Connection(Endpoint.parse(url, tmp_path / "theirs")),
        ):
            pass
    finally:
        server.stop(0).wait()


@pytest.mark.parametrize(
    ("url", "address", "tls"),
    [
        ("localhost", "localhost:50051", False),
        ("[::1]:7", "[::1]:7", False),
        ("armada.test:7", "armada.test:7", True),
        ("http://armada.test:7/", "armada.test:7", False),
        ("https://localhost", "localhost:443", True),
    ],
)
def test_tls_is_the_default_beyond_loopback(url, address, tls):
    endpoint = Endpoint.parse(url)
    assert (endpoint.address, endpoint.tls) == (address, tls)


@pytest.mark.parametrize("url", ["", "host:port", "ftp://host", "host/path", "me:hunter2@host", "[::1"])
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(HarnessError, match=r"^Armada's URL must be [^2]*$"):
        Endpoint.parse(url)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_credentials_are_read_as_editors_save_them(tmp_path, encoding):
    file = tmp_path / "credentials"
    file.write_bytes("me:pass:word\r\n".encode(encoding))
    assert Credentials.read(file) == Credentials.basic("me", "pass:word")
    file.write_bytes("abc.def\r\n".encode(encoding))
    assert Credentials.read(file).authorization == "Bearer abc.def"
    assert "abc" not in repr(Credentials.read(file))
    file.write_bytes("abc\ndef".encode(encoding))
    with pytest.raises(HarnessError, match="must hold one line"):
        Credentials.read(file)
