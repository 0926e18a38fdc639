"""A webhook with no listener, and the real program on loopback."""

import asyncio
import base64
import contextlib
import http.client
import io
import json
import os
import socket
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import jsonpatch
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from harness.bundled import SUITES
from harness.clock import scaled
from harness.pki import Authority
from harness.subjects.podscaler.admission import review
from harness.subjects.podscaler.admission.history import History
from harness.subjects.podscaler.admission.policy import Policy
from harness.subjects.podscaler.admission.reports import report_body
from harness.subjects.podscaler.admission.scaler import Scaler
from harness.subjects.podscaler.flags import read_flags
from suites.podscaler.caches import cache_files, steady, step_key, step_labels, usage_file

RECORDED = json.loads((SUITES / "podscaler/vectors.json").read_text())["vectors"]
REQUIRED_FLAGS = ["--mode=consumer.admission", "--port=1", "--serving-cert-dir=.", "--cache-dir=."]
MEMORY_FILE = "steps/container_memory_working_set_bytes.json"
COMMAND = ("-m", "harness", "pod-scaler")
KEY = step_key("acme", "unit-run", "test")

eventually = retry(
    retry=retry_if_exception_type((AssertionError, OSError)),
    stop=stop_after_delay(scaled(40)),
    wait=wait_fixed(0.02),
    reraise=True,
)


def using(cpu=None, memory=None, escalations=None):
    """A cache in which the container of `step_pod` has used that much all along."""
    samples = {"cpu": cpu, "memory": memory}
    usage = {name: usage_file([{"key": KEY, "histograms": [steady(n)]}]) for name, n in samples.items() if n}
    return cache_files(usage, escalations)


def step_pod(requests=None, limits=None, *, labels=None, annotations=None, **spec):
    resources = {side: values for side, values in (("requests", requests), ("limits", limits)) if values}
    labels = step_labels("acme") | (labels or {})
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "unit-run", "labels": labels, "annotations": annotations or {}},
        "spec": {"containers": [{"name": "test", "resources": resources}], **spec},
    }


def resources_of(pod):
    return pod["spec"]["containers"][0]["resources"]


def review_of(pod):
    return json.dumps({"request": {"uid": "u1", "namespace": "ns", "object": pod}}).encode()


def patched(pod, response):
    assert response["allowed"], response
    return jsonpatch.apply_patch(pod, json.loads(base64.b64decode(response.get("patch", "W10="))))


@contextlib.contextmanager
def logging_into(entries):
    with contextlib.redirect_stderr(io.StringIO()) as stream:
        yield
    entries += map(json.loads, stream.getvalue().splitlines())


class Files(dict):
    """A store in memory."""

    def revision(self, name):
        return self.read(name)

    def read(self, name):
        if name not in self:
            raise FileNotFoundError(name)
        return self[name].encode()


class Webhook:
    def __init__(self, files, *flags, builds=None, nodes=None):
        policy = Policy.from_flags(read_flags([*REQUIRED_FLAGS, *flags]))
        self.files, self.logs, self.reports = Files(files), [], []
        self.smallest_nodes, self._builds = nodes or {}, builds or {}
        self.history = History(self.files, policy.caps)
        self.scaler = Scaler(
            policy, self.history, self, lambda found: self.reports.append(report_body(found))
        )
        self.reload()

    def reload(self):
        with logging_into(self.logs):
            for file in self.history.files:
                file.refresh()

    async def build_labels(self, namespace, name):
        if name not in self._builds:
            raise OSError("not found")
        return self._builds[name]

    def answer(self, body):
        with logging_into(self.logs):
            response = asyncio.run(review.answer(self.scaler, body))
        assert not [entry for entry in self.logs if entry["level"] == "error"]
        return response

    def admit(self, pod):
        return patched(pod, self.answer(review_of(pod)))


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.new").write_text(text)
        (folder / f"{name}.new").replace(folder / name)


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def write_certificate(folder):
    """Returns a client's context that trusts it."""
    authority = Authority.create("test")
    serving = authority.issue("webhook", hosts=["127.0.0.1"])
    files = {"tls.crt": serving.certificate, "tls.key": serving.key, "ca.crt": authority.certificate}
    write_files(folder, files)
    return ssl.create_default_context(cadata=authority.certificate)


def write_kubeconfig(path, server, name="test"):
    context = {"name": name, "context": {"cluster": name, "user": name}}
    users, clusters = (
        [{"name": name, "user": {"token": "t0ken"}}],
        [{"name": name, "cluster": {"server": server}}],
    )
    path.write_text(
        json.dumps({"current-context": name, "contexts": [context], "users": users, "clusters": clusters})
    )
    return path


def get(port, path):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=scaled(10))) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()


class Program:
    """`kube-harness pod-scaler`, serving the cache in `home`."""

    def __init__(
        self, home: Path, *flags, mode="consumer.admission", environment=None, command=COMMAND, patience=40
    ):
        self._patience = patience
        self.home, self.tls = home, write_certificate(home)
        self.port, self.health_port, self.metrics_port = free_ports(3)
        ports = {"port": self.port, "ui-port": self.port, "health-port": self.health_port}
        given = {**ports, "metrics-port": self.metrics_port, "serving-cert-dir": home, "cache-dir": home}
        command = [sys.executable, *command, f"--mode={mode}"]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("KUBE")}
        with (home / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*command, *(f"--{name}={value}" for name, value in given.items()), *flags],
                env=inherited | (environment or {}),
                stderr=log,
            )

    def __enter__(self):
        try:
            self._wait_until_ready.retry_with(stop=stop_after_delay(scaled(self._patience)))(self)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(scaled(20))

    @eventually
    def _wait_until_ready(self):
        if self.process.poll() is not None:
            raise RuntimeError((self.home / "log").read_text())
        assert get(self.health_port, "/healthz/ready")[0] == 200

    def connect(self):
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.tls, timeout=scaled(20))

    def answer(self, body):
        with contextlib.closing(self.connect()) as connection:
            connection.request("POST", "/pods", body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            assert response.status == 200
            return json.load(response)["response"]

    def admit(self, pod):
        return patched(pod, self.answer(review_of(pod)))


@contextlib.contextmanager
def serving(respond, tls=None):
    """A server whose every answer is `respond(path, query, headers, body)`, a status and some JSON."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, answer = respond(url.path, dict(parse_qsl(url.query)), self.headers, body)
            with contextlib.suppress(OSError):  # the client has given up
                self.send_response_only(status)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(answer).encode())

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
