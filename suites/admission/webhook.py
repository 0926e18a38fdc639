"""An admission webhook inside the test process, which remembers the pods that it was shown."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.pki import Authority


def allow(*patch):
    if not patch:
        return {"allowed": True}
    return {"allowed": True, "patchType": "JSONPatch", "patch": _base64(json.dumps(patch))}


def deny(message):
    return {"allowed": False, "status": {"message": message}}


class Webhook(ThreadingHTTPServer):
    def __init__(self, listener, answer, directory):
        host, port = listener.getsockname()[:2]
        super().__init__((host, port), _Review, bind_and_activate=False)
        authority = Authority.create("webhook")
        identity = authority.issue("webhook", hosts=[host])
        pem = directory / f"webhook-{port}.pem"
        pem.touch(mode=0o600)
        pem.write_text(identity.certificate + identity.key)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem)
        pem.unlink()
        self.socket.close()
        self.socket = context.wrap_socket(listener, server_side=True, do_handshake_on_connect=False)
        self.answer = answer
        self.shown = {}  # the latest pod of each name
        self.client_config = {"url": f"https://{host}:{port}/", "caBundle": _base64(authority.certificate)}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Review(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        self.server.shown[request["name"]] = request["object"]
        body = json.dumps(
            review | {"response": {"uid": request["uid"], **self.server.answer(request["object"])}}
        )
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        """The pods in `shown` are the record."""


def _base64(text):
    return base64.b64encode(text.encode()).decode()
