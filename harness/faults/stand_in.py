"""A server that the API server calls in place of a webhook, and that is slow or broken on purpose."""

import base64
import json
import socket
import ssl
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from harness.kube import Json
from harness.pki import Authority

_LONGEST_REVIEW = 16 << 20
_IDLE_SECONDS = 35  # above the longest time that a webhook is given


@dataclass
class StandIn:
    client_config: Json
    calls: int = 0


@contextmanager
def stand_in(listener: socket.socket, delay: float | None) -> Iterator[StandIn]:
    """Allow each request after `delay` seconds; with None, answer 503."""
    host, port = listener.getsockname()[:2]
    authority = Authority.create("webhook-fault")
    bundle = base64.b64encode(authority.certificate.encode()).decode()
    server = StandIn({"url": f"https://{host}:{port}/", "caBundle": bundle})
    tls = _tls_context(authority, host)
    closing = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(min(int(self.headers["Content-Length"]), _LONGEST_REVIEW)))
            server.calls += 1
            if delay is None:
                return self.send_error(503)
            closing.wait(delay)
            answer = {"uid": review.pop("request")["uid"], "allowed": True}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(review | {"response": answer}).encode())
            return None

        def log_message(self, *_: object) -> None:
            pass

    def serve(connection: socket.socket) -> None:
        connection.settimeout(_IDLE_SECONDS)
        # The API server hangs up on a webhook that is too slow, which is the point.
        with suppress(OSError), tls.wrap_socket(connection, server_side=True) as secured:
            Handler(secured, (host, port), None)  # type: ignore[arg-type]

    def accept() -> None:
        listener.settimeout(0.1)
        while not closing.is_set():
            with suppress(TimeoutError):
                threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()

    acceptor = threading.Thread(target=accept, name="webhook stand-in", daemon=True)
    acceptor.start()
    try:
        yield server
    finally:
        closing.set()
        acceptor.join()
        listener.close()


def _tls_context(authority: Authority, host: str) -> ssl.SSLContext:
    credential = authority.issue("webhook-fault", hosts=[host])
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.TemporaryDirectory() as directory:  # ssl reads keys only from files
        path = Path(directory, "server.pem")
        path.write_text(credential.certificate + credential.key)
        context.load_cert_chain(path)
    return context
