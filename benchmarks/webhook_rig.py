"""A pod-scaler's webhook as a process, and a client that takes little of the machine from it."""

import json
import re
import socket
import ssl
import subprocess
import time
from collections import deque
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from harness.subjects.podscaler.deploy.manifests import PRODUCTION_FLAGS
from tests.podscaler.support import free_ports, get, serving, write_certificate, write_files

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
PATIENCE = 900
# No proxy, no kubeconfig, and nothing that stops Python from keeping bytecode.
ENVIRONMENT = {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}


@contextmanager
def as_in_a_pod():
    """A service account, and an API server with no nodes. Needs network and mount namespaces of its own."""
    if [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup]:
        raise SystemExit("this needs a new network namespace")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "none", "/var/run"], check=True)
    write_certificate(ACCOUNT)
    write_files(ACCOUNT, {"token": "t0ken", "reports": "nobody:nothing"})
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(ACCOUNT / "tls.crt", ACCOUNT / "tls.key")
    with serving(lambda *_: (200, {"apiVersion": "v1", "kind": "NodeList", "items": []}), tls) as address:
        ENVIRONMENT["KUBERNETES_SERVICE_PORT"] = address.rpartition(":")[2]
        yield


def request_for(pod):
    request = {"uid": "u1", "namespace": "ns", "operation": "CREATE", "object": pod}
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    body = json.dumps(review, separators=(",", ":"))
    headers = f"Host: webhook\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"POST /pods?timeout=5s HTTP/1.1\r\n{headers}\r\n\r\n{body}".encode()


def _body(connection):
    """Both servers give the length of an answer that is under 2 KB."""
    head, _, body = connection.recv(2**16).partition(b"\r\n\r\n")
    length = int(re.search(rb"Content-Length: (\d+)", head)[1])
    while len(body) < length:
        body += connection.recv(2**16)
    return body


class Replica:
    """It has started once it says that it is ready and takes a connection."""

    def __init__(self, command, cache, flags=PRODUCTION_FLAGS):
        self._port, self._health_port, *others = free_ports(4)
        given = {"port": self._port, "health-port": self._health_port}
        given |= dict(zip(("metrics-port", "pprof-port"), others, strict=True))
        given |= {"mode": "consumer.admission", "serving-cert-dir": ACCOUNT, "cache-dir": cache}
        given |= {"report-address": "http://127.0.0.1:9", "report-credentials-file": ACCOUNT / "reports"}
        self._command = [*command, "--loglevel=info", *(f"--{n}={v}" for n, v in given.items()), *flags]
        self._tls = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
        self.log, self._peak = cache / "log", 0

    @staticmethod
    def compile(command):
        """An image holds bytecode, so no start should be timed that has to write it."""
        package = Path(__file__).parents[1] / "harness"
        subprocess.run([command[0], "-m", "compileall", "-q", package], env=ENVIRONMENT, check=True)

    def __enter__(self):
        began = time.perf_counter()
        with self.log.open("w") as log:
            self._process = psutil.Popen(self._command, env=ENVIRONMENT, stdout=log, stderr=log)
        try:
            while not self._is_ready():
                waited = time.perf_counter() - began
                if self._process.poll() is not None or waited > PATIENCE:
                    raise SystemExit(f"{self._command[0]} did not start:\n{self.log.read_text()[-2000:]}")
                self._watch_memory()
                time.sleep(max(0.003, waited / 100))
        except BaseException:
            self.__exit__()
            raise
        self.start_seconds, self.start_cpu_seconds = time.perf_counter() - began, self.cpu_seconds()
        return self

    def __exit__(self, *_):
        with suppress(psutil.NoSuchProcess):
            self._process.kill()
        self._process.wait()

    def _is_ready(self):
        try:
            socket.create_connection(("127.0.0.1", self._port)).close()
            return get(self._health_port, "/healthz/ready")[0] == 200
        except OSError:
            return False

    def _connect(self):
        plain = socket.create_connection(("127.0.0.1", self._port), timeout=60)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self._tls.wrap_socket(plain, server_hostname="127.0.0.1")

    def ask(self, requests, count, connections=1):
        """The seconds and the body of each answer, with one request under way on each connection."""
        times, bodies, waiting = [], [], deque()
        with ExitStack() as stack:
            idle = [stack.enter_context(self._connect()) for _ in range(connections)]
            while len(bodies) < count:
                while idle and (sent := len(bodies) + len(waiting)) < count:
                    waiting.append((idle.pop(), time.perf_counter()))
                    waiting[-1][0].sendall(requests[sent % len(requests)])
                connection, began = waiting.popleft()
                bodies.append(_body(connection))
                times.append(time.perf_counter() - began)
                idle.append(connection)
        return times, bodies

    def await_idle(self):
        """The original reads its cache twice, and can say that it is ready before the second time ends."""
        deadline = time.monotonic() + PATIENCE
        while self._process.cpu_percent(0.25) > 5:
            assert time.monotonic() < deadline, "it never came to rest"

    def cpu_seconds(self):
        """With that of children that have ended."""
        return sum(self._process.cpu_times()[:4])

    def memory(self):
        return self._process.memory_info().rss

    def peak_memory(self):
        """The most that it and its children held at once."""
        self._watch_memory()
        return self._peak

    def _watch_memory(self):
        with suppress(OSError, TypeError, psutil.Error):  # a child has just ended
            own, theirs = self._process.pid, sum(_status(c.pid, "VmHWM") for c in self._process.children())
            self._peak = max(self._peak, _status(own, "VmHWM"), _status(own, "VmRSS") + theirs)


def _status(pid, name):
    return int(re.search(rf"{name}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
