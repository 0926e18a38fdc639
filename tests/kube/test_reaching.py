"""Proxies, throttling, old authorities and expiring credentials, against servers on loopback."""

import base64
import json
import select
import socket
import socketserver
import ssl
import sys
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import Mock

import pytest
import urllib3
from cryptography import x509

from harness import pki
from harness.cluster.drain import evict
from harness.errors import HarnessError
from harness.kube import Api, ApiError, Unreachable
from harness.kube.objects import merged

HIDDEN = "api.cluster.invalid"  # only the proxy knows where it is
POD = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}}
THROTTLED = (429, {"message": "Too many requests, please try again later."}, {"Retry-After": "0"})


class ApiHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        certificate = self.connection.getpeercert()
        user = certificate["subject"][0][0][1] if certificate else self.headers["Authorization"]
        self.server.seen.append((self.path, user))
        status, body, headers = self.server.answers.pop(0) if self.server.answers else (200, {"ok": 1}, {})
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


class ProxyHandler(socketserver.BaseRequestHandler):
    """CONNECT or SOCKS5. Whatever is asked for, it leads to the test's API server."""

    def handle(self):
        client = self.request
        if (asked := client.recv(4096)).startswith(b"\x05"):
            client.sendall(b"\x05\x00")
            asked, granted = client.recv(4096), b"\x05\x00\x00\x01" + bytes(6)
        else:
            granted = b"HTTP/1.1 200 OK\r\n\r\n"
        self.server.seen.append(asked)
        client.sendall(granted)
        with socket.create_connection(self.server.target) as target, suppress(OSError):
            while data := (source := select.select([client, target], [], [])[0][0]).recv(65536):
                (target if source is client else client).sendall(data)


class World(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.authority = folder, pki.Authority.create("cluster")
        own = self.authority.issue("api", hosts=["127.0.0.1", HIDDEN])
        (folder / "server.pem").write_text(own.certificate + own.key)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(folder / "server.pem")
        tls.load_verify_locations(cadata=self.authority.certificate)
        tls.verify_mode = ssl.CERT_OPTIONAL
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), ApiHandler)
        self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), ProxyHandler)
        self.proxy.target, self.server.answers = self.server.server_address, []
        self.proxy_address = "{}:{}".format(*self.proxy.server_address)
        for each in (self.server, self.proxy):
            each.seen, each.daemon_threads = [], True
            threading.Thread(target=each.serve_forever, args=(0.01,)).start()
            self.enter_context(each)
            self.callback(each.shutdown)

    def write(self, host="127.0.0.1", user=None, authority=None, **cluster):
        trusted = base64.b64encode((authority or self.authority).certificate.encode()).decode()
        cluster |= {"server": f"https://{host}:{self.server.server_port}"}
        document = {
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": {"certificate-authority-data": trusted, **cluster}}],
            "users": [{"name": "a", "user": user or {"token": "first"}}],
        }
        (self.folder / "kubeconfig").write_text(json.dumps(document))
        return self.folder / "kubeconfig"

    def api(self, *arguments, **options):
        api = Api(self.write(*arguments, **options))
        self.callback(api.close)
        return api

    def plugin(self, **status):
        """A user whose credential plugin gives this from now on."""
        version = "client.authentication.k8s.io/v1"
        answer = self.folder / "credential.json"
        answer.write_text(json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status}))
        return {"exec": {"apiVersion": version, "command": "cat", "args": [str(answer)]}}


@pytest.fixture
def world(tmp_path, monkeypatch):
    for name in ("https_proxy", "no_proxy", "HTTPS_PROXY", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host != "127.0.0.1":
            raise socket.gaierror(f"{host} was looked up")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    with World(tmp_path) as made:
        yield made


@pytest.mark.parametrize("prefix", ["http://", ""])
def test_the_environments_proxy_is_used(world, monkeypatch, prefix):
    monkeypatch.setenv("HTTPS_PROXY", prefix + world.proxy_address)
    assert world.api(HIDDEN).request("GET", "/") == {"ok": 1}
    assert world.proxy.seen[0].startswith(f"CONNECT {HIDDEN}:".encode())


def test_a_proxy_is_given_its_password(world, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:p%40ss@{world.proxy_address}")
    world.api(HIDDEN).request("GET", "/")
    assert b"Basic " + base64.b64encode(b"me:p@ss") in world.proxy.seen[0]


def test_loopback_and_no_proxy_go_around_the_environments_proxy(world, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", world.proxy_address)
    monkeypatch.setenv("NO_PROXY", ".invalid")
    assert world.api().request("GET", "/") == {"ok": 1}
    with pytest.raises(Unreachable, match="was looked up"):
        world.api(HIDDEN).request("GET", "/")
    assert not world.proxy.seen


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_clusters_own_proxy_is_always_used_and_looks_the_name_up(world, monkeypatch, scheme):
    monkeypatch.setenv("NO_PROXY", "*")
    api = world.api(HIDDEN, **{"proxy-url": f"{scheme}://{world.proxy_address}"})
    assert api.request("GET", "/") == {"ok": 1}
    assert HIDDEN.encode() in world.proxy.seen[0]


def test_an_authority_with_no_key_identifiers_is_trusted_where_python_is_strict(tmp_path, monkeypatch):
    add, default = x509.CertificateBuilder.add_extension, ssl.create_default_context

    def without_identifiers(draft, extension, critical):
        identifies = isinstance(extension, x509.AuthorityKeyIdentifier | x509.SubjectKeyIdentifier)
        return draft if identifies else add(draft, extension, critical)

    def strict(make):
        def made(*arguments, **options):
            context = make(*arguments, **options)
            context.verify_flags |= ssl.VERIFY_X509_STRICT
            return context

        return made

    monkeypatch.setattr(x509.CertificateBuilder, "add_extension", without_identifiers)
    if sys.version_info < (3, 13):
        theirs = urllib3.connection.create_urllib3_context
        monkeypatch.setattr(urllib3.connection, "create_urllib3_context", strict(theirs))
        monkeypatch.setattr(ssl, "create_default_context", strict(default))
    with World(tmp_path) as world:
        assert world.api().request("GET", "/") == {"ok": 1}


def test_a_server_is_still_verified_unless_the_kubeconfig_says_not_to(world):
    other = pki.Authority.create("other")
    with pytest.raises(Unreachable, match="CERTIFICATE_VERIFY_FAILED"):
        world.api(authority=other).request("GET", "/")
    with pytest.raises(Unreachable, match="Hostname mismatch"):
        world.api(**{"tls-server-name": "other.invalid"}).request("GET", "/")
    with pytest.warns(urllib3.exceptions.InsecureRequestWarning):
        assert world.api(authority=other, **{"insecure-skip-tls-verify": True}).request("GET", "/")


def test_a_throttled_request_is_sent_again_after_the_pause_that_the_server_asks_for(world, monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    world.server.answers = [(429, {}, {"Retry-After": "3"}), THROTTLED]
    world.api().evict(POD)
    assert (pauses, len(world.server.seen)) == ([3, 0], 3)


@pytest.mark.parametrize(
    ("answers", "sent"), [([THROTTLED] * 20, 11), ([(429, {}, {"Retry-After": "9999"})], 1)]
)
def test_throttling_that_lasts_is_no_refusal(world, answers, sent):
    world.server.answers = list(answers)
    with pytest.raises(Unreachable, match="keeps throttling"):
        world.api().evict(POD)
    assert len(world.server.seen) == sent


def test_a_gateways_bare_429_is_throttling_but_a_webhooks_is_an_answer_and_no_budgets(world, monkeypatch):
    pauses, recorder = [], Mock()
    monkeypatch.setattr("time.sleep", pauses.append)
    denial = (429, {"kind": "Status", "message": 'admission webhook "drain.example" denied the request'}, {})
    world.server.answers = [(429, "slow down", {}), (429, {}, {"Retry-After": "Fri, 1 Jan 2027"}), denial]
    with pytest.raises(ApiError, match="denied"):
        evict(world.api(), recorder, merged(POD, {"metadata": {"uid": "1"}}))
    assert pauses == [1, 1]
    assert [call.args[1]["by_budget"] for call in recorder.note.mock_calls] == [False]


def test_a_budgets_refusal_is_final_even_with_a_retry_after(world):
    world.server.answers = [(429, {"details": {"causes": [{"reason": "DisruptionBudget"}]}}, THROTTLED[2])]
    with pytest.raises(ApiError, match="429"):
        world.api().evict(POD)


def test_a_listing_whose_pages_expire_is_read_again_whole(world):
    def page(name, **metadata):
        return 200, {"items": [{"name": name}], "metadata": {"resourceVersion": "7", **metadata}}, {}

    world.server.answers = [page("stale", **{"continue": "next"}), (410, {}, {}), page("fresh")]
    assert [each["name"] for each in world.api().list("Pod")] == ["fresh"]
    assert world.server.seen[-1][0] == "/api/v1/pods"


def test_a_refused_token_is_renewed_once(world):
    api = world.api(user=world.plugin(token="first"))
    world.plugin(token="second")
    world.server.answers = [(401, {}, {})] * 2
    with pytest.raises(ApiError, match="401"):
        api.request("GET", "/")
    assert [user for _, user in world.server.seen] == ["Bearer first", "Bearer second"]


def test_an_expired_certificate_is_renewed_before_it_is_refused(world):
    def issue(name, year):
        made = world.authority.issue(name)
        expiry = f"{year}-01-01T00:00:00Z"
        return world.plugin(
            clientCertificateData=made.certificate, clientKeyData=made.key, expirationTimestamp=expiry
        )

    api = world.api(user=issue("first", 2001))
    issue("second", 2999)
    api.request("GET", "/")
    issue("third", 2999)
    api.request("GET", "/")
    assert [user for _, user in world.server.seen] == ["second", "second"]


def test_renewal_never_takes_another_clusters_credentials(world):
    api = world.api()
    world.write(HIDDEN, user={"token": "for another"})
    world.server.answers = [(401, {}, {})]
    with pytest.raises(HarnessError, match="now names another server"):
        api.request("GET", "/")
    assert len(world.server.seen) == 1
