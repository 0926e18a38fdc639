"""The real program, over TLS."""

import contextlib
import json
import ssl
import threading
from types import SimpleNamespace

import psutil
import pytest

from harness.clock import scaled
from harness.subjects.podscaler.admission.certificate import ServingCertificate
from tests.podscaler.support import (
    Program,
    eventually,
    get,
    resources_of,
    serving,
    step_pod,
    using,
    write_certificate,
    write_files,
    write_kubeconfig,
)


@pytest.fixture(scope="module")
def neighbours():
    """An API server and a report receiver. Reports, and the Build `slow`, are not answered until the end."""

    def respond(path, query, headers, body):
        seen.requests.append((path, headers["Authorization"], body))
        if path.endswith(("/slow", "/pod-scaler")):
            finished.wait(scaled(120))
        return 200, {"items": [], "metadata": {"labels": {"ci.openshift.io/metadata.variant": "v"}}}

    seen, finished = SimpleNamespace(requests=[]), threading.Event()
    with serving(respond) as seen.address:
        yield seen
        finished.set()


@pytest.fixture(scope="module")
def program(tmp_path_factory, neighbours):
    home = tmp_path_factory.mktemp("webhook")
    write_files(home, using(cpu=2.0) | {"credentials": "user:password\r\n"})
    flags = [f"--report-address={neighbours.address}", f"--report-credentials-file={home}/credentials"]
    environment = {"KUBECONFIG": str(write_kubeconfig(home / "kubeconfig", neighbours.address))}
    with Program(home, *flags, "--cache-reload-interval=50ms", environment=environment) as program:
        yield program
    assert program.process.returncode == 0
    assert all(json.loads(line)["level"] != "error" for line in (home / "log").read_text().splitlines())


def build_pod(name):
    return step_pod({"cpu": "64"}, annotations={"openshift.io/build.name": name})


def test_it_listens_on_loopback_alone(program):
    connections = psutil.Process(program.process.pid).net_connections()
    assert [one.laddr.ip for one in connections if one.status == "LISTEN"] == ["127.0.0.1"] * 3


def test_an_oversized_review_is_refused_and_the_next_is_answered(program):
    assert program.answer(b" " * (8 * 2**20))["status"]["code"] == 413
    assert resources_of(program.admit(step_pod({"cpu": "1"}))) == {"requests": {"cpu": "2496m"}}


def test_a_receiver_that_never_answers_holds_no_pod(program, neighbours):
    @eventually
    def first_report():
        assert neighbours.requests[-1][0] == "/pod-scaler"
        return neighbours.requests[-1]

    for _ in range(3):
        assert resources_of(program.admit(step_pod({"cpu": "100m"}))) == {"requests": {"cpu": "1"}}

    _, authorization, body = first_report()
    assert (authorization, json.loads(body)["DeterminedAmount"]) == ("Basic dXNlcjpwYXNzd29yZA==", "2496m")
    assert (
        'pod_scaler_admission_high_determined_resource{configured_amount="100m",determined_amount="2496m",'
        'measured="false",resource_type="cpu",workload_class="unknown",workload_name="unit-run-test",'
        'workload_type="step"} 3.0'
    ) in get(program.metrics_port, "/metrics")[1]


def test_a_build_is_looked_up_with_the_credentials_of_the_kubeconfig(program, neighbours):
    assert program.admit(build_pod("src"))["metadata"]["labels"]["ci.openshift.io/metadata.variant"] == "v"
    assert (
        "/apis/build.openshift.io/v1/namespaces/ns/builds/src",
        "Bearer t0ken",
        b"",
    ) in neighbours.requests


@pytest.mark.parametrize("name", ["slow", "src/../other?x"])
def test_a_pod_whose_build_cannot_be_had_is_let_through(program, name):
    assert program.admit(build_pod(name)) == build_pod(name)


def test_a_new_cache_is_taken_up_without_a_restart(program):
    @eventually
    def memory_is_raised():
        assert resources_of(program.admit(step_pod({"memory": "1Gi"}))) == {
            "requests": {"memory": "2437500Ki"}
        }

    write_files(program.home, using(cpu=2.0, memory=2e9))
    memory_is_raised()


def shake_hands(client_context, server_context):
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = client_context.wrap_bio(down, up, server_hostname="127.0.0.1")
    server = server_context.wrap_bio(up, down, server_side=True)
    for end in (client, server, client, server):
        with contextlib.suppress(ssl.SSLWantReadError):
            end.do_handshake()
    return client.version() is not None


def test_a_renewed_certificate_is_served_and_half_of_one_is_not(tmp_path):
    write_certificate(tmp_path)
    certificate, old_key = ServingCertificate(tmp_path), (tmp_path / "tls.key").read_text()

    trusting_the_new = write_certificate(tmp_path)
    certificate.load_if_changed()
    assert shake_hands(trusting_the_new, certificate.tls)

    write_certificate(tmp_path)
    (tmp_path / "tls.key").write_text(old_key)
    with pytest.raises(ssl.SSLError):
        certificate.load_if_changed()
    assert shake_hands(trusting_the_new, certificate.tls)
