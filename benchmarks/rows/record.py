"""Recording 50,000 pod events to a history, beside reading them with the client's typed `Watch`.

The events are those of a real rollout, sent over and over by TLS on loopback. Making that many at an API
server would measure the server.
"""

import itertools
import multiprocessing
import ssl
import tempfile
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import orjson
from kubernetes import client, config, watch

from benchmarks.clusters import native_cluster, scenario_on
from benchmarks.measuring import Row, in_turns
from harness import deployment
from harness.history import open_history
from harness.history.recorder import Recorder
from harness.kube.api import Api
from harness.kube.objects import Json
from harness.pki import Authority
from harness.providers.controlplane.identities import write_credential, write_kubeconfig

ROUNDS = 3
EVENTS = 50_000
REPLICAS = 10


def real_events() -> list[Json]:
    """The whole lives of a Deployment's pods, as the API server sends them."""
    events: list[Json] = []
    with native_cluster() as running, scenario_on(running) as cluster:
        namespace = cluster.namespace()
        stream = cluster.api.watch("Pod", namespace.name, after=cluster.api.snapshot("Pod")[1])
        requests = {"cpu": "10m", "memory": "16Mi"}
        namespace.delete(namespace.start(deployment("web", replicas=REPLICAS, requests=requests)))
        for line in itertools.chain.from_iterable(stream):
            if (event := orjson.loads(line))["type"] != "BOOKMARK":
                events.append(event)
            if sum(event["type"] == "DELETED" for event in events) == REPLICAS:
                return events
    raise RuntimeError("the watch ended before the pods did")


def replaying(events: list[Json], certificate: Path, key: Path) -> HTTPServer:
    chunks = []
    for revision, event in zip(range(2, EVENTS + 2), itertools.cycle(events)):
        event["object"]["metadata"]["resourceVersion"] = str(revision)
        line = orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE)
        chunks.append(b"%x\r\n%s\r\n" % (len(line), line))
    stream = b"".join(chunks)

    class Replay(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Transfer-Encoding", "chunked")
            self.send_header("Connection", "close")
            self.end_headers()
            if "watch=" in self.path:
                self.wfile.write(stream)
                with suppress(OSError):
                    self.rfile.read()  # like a real watch, it stays open until the client leaves
            else:
                listing = b'{"metadata": {"resourceVersion": "1"}, "items": []}'
                self.wfile.write(b"%x\r\n%s\r\n0\r\n\r\n" % (len(listing), listing))

        def log_message(self, *_: object) -> None:
            pass

    server = HTTPServer(("127.0.0.1", 0), Replay)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    return server


def ours(kubeconfig: Path) -> float:
    path = kubeconfig.with_name("history.jsonl")
    with closing(Api(kubeconfig)) as api:
        began = time.perf_counter()
        recorder = Recorder(api, path, kinds=["Pod"])
        with recorder.follow() as cursor, recorder:
            seen = 0
            while seen < EVENTS:
                cursor.wait(60)
                seen += sum(1 for _ in cursor.advance())
            seconds = time.perf_counter() - began
            recorder.close(catch_up=False)
    assert sum(record.is_object for record in open_history(path)) == EVENTS
    return seconds


def peer(kubeconfig: Path) -> float:
    configuration = client.Configuration()
    config.load_kube_config(str(kubeconfig), client_configuration=configuration)
    configuration.proxy = None
    with client.ApiClient(configuration) as connection:
        began = time.perf_counter()
        with closing(
            watch.Watch().stream(client.CoreV1Api(connection).list_pod_for_all_namespaces)
        ) as events:
            pods = sum(
                isinstance(event["object"], client.V1Pod) for event in itertools.islice(events, EVENTS)
            )
            seconds = time.perf_counter() - began
    assert pods == EVENTS
    return seconds


def measure() -> Row:
    events = real_events()
    authority = Authority.create("replay")
    with tempfile.TemporaryDirectory() as directory:
        serving = write_credential(Path(directory, "server"), authority.issue("replay", hosts=["127.0.0.1"]))
        with replaying(events, *serving) as server:
            kubeconfig = write_kubeconfig(
                Path(directory, "kubeconfig"),
                cluster="replay",
                server=f"https://127.0.0.1:{server.server_port}",
                authority=authority,
                user=authority.issue("reader"),
            )
            process = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
            process.start()
        try:
            row = in_turns(ROUNDS, lambda: ours(kubeconfig), lambda: peer(kubeconfig))
        finally:
            process.terminate()
    return row | {"bytes_an_event": len(orjson.dumps(events)) // len(events)}
