import base64
import json
import socket
import ssl
from urllib.error import HTTPError, URLError
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

import pytest

from harness.cluster.webhook_server import serve_webhook


def ask(client_config, name):
    trust = ssl.create_default_context(cadata=base64.b64decode(client_config["caBundle"]).decode())
    review = {"kind": "AdmissionReview", "request": {"uid": "u-1", "name": name}}
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=trust))
    with opener.open(client_config["url"], json.dumps(review).encode(), timeout=30) as reply:
        return json.load(reply)


def test_a_webhook_answers_or_fails_as_told_and_ends_with_its_block():
    answers = {"denied": {"allowed": False}, "outage": None}
    listener = socket.create_server(("127.0.0.1", 0))
    address = listener.getsockname()

    with (
        serve_webhook(listener, lambda request: answers[request["name"]]) as client_config,
        socket.create_connection(address),  # a caller that says nothing holds up nobody
    ):
        response = {"uid": "u-1", "allowed": False}
        assert ask(client_config, "denied") == {"kind": "AdmissionReview", "response": response}
        with pytest.raises(HTTPError, match="503"):
            ask(client_config, "outage")

    with pytest.raises(URLError, match="refused"):
        ask(client_config, "denied")
