"""An admission webhook that this process serves, over TLS."""

import base64
import json
import socket
import ssl
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.kube import Json
from harness.pki import Authority

# From an AdmissionReview's `request` to its `response`, less the uid. None is an outage.
Answer = Callable[[Json], Json | None]

_LONGEST_REVIEW = 16 << 20


@contextmanager
def serve_webhook(listener: socket.socket, answer: Answer, *, keep_alive: bool = False) -> Iterator[Json]:
    """Gives the `clientConfig` for a webhook configuration. A connection kept alive outlasts the server."""

    class Handler(BaseHTTPRequestHandler):
        timeout = None if keep_alive else 35  # above the longest time that a webhook is given
        protocol_version = "HTTP/1.1" if keep_alive else "HTTP/1.0"
        disable_nagle_algorithm = True

        def handle(self) -> None:
            with suppress(ConnectionError, ssl.SSLError):  # the API server hangs up on a slow webhook
                super().handle()

        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(min(int(self.headers["Content-Length"]), _LONGEST_REVIEW)))
            request = review.pop("request")
            if (response := answer(request)) is None:
                self.send_error(503)
                return
            body = json.dumps(review | {"response": {"uid": request["uid"], **response}}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    host, port = listener.getsockname()[:2]
    authority = Authority.create("webhook")
    credential = authority.issue("webhook", hosts=[host])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile("w", buffering=1) as pem:  # ssl reads keys only from files
        print(credential.certificate + credential.key, file=pem)
        tls.load_cert_chain(pem.name)
    with ThreadingHTTPServer((host, port), Handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = tls.wrap_socket(listener, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), name="webhook", daemon=True).start()
        try:
            bundle = base64.b64encode(authority.certificate.encode()).decode()
            yield {"url": f"https://{host}:{port}/", "caBundle": bundle}
        finally:
            server.shutdown()
