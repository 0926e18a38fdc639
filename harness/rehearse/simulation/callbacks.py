"""What the scheduler and the API server ask of this process, on other threads: an extender and a webhook.

Neither chooses anything that Kubernetes has a rule for. They say whose turn it is, and break ties.
"""

import base64
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import orjson

from harness.kube.builders import manifest
from harness.kube.objects import Json, controller_of, dig, uid_of
from harness.model.webhooks import NAME_LABEL
from harness.rehearse.simulation.chance import draw, family_of
from harness.rehearse.simulation.view import OWN

GATE = "kube-harness.test/turn"
NOT_ITS_TURN = "waiting for its turn in the rehearsal"

_CONTROLLERS = "system:serviceaccount:kube-system:"
_ADD_GATE = {
    False: {"op": "add", "path": "/spec/schedulingGates", "value": [{"name": GATE}]},
    True: {"op": "add", "path": "/spec/schedulingGates/-", "value": {"name": GATE}},
}


@dataclass
class Callbacks:
    seed: int = 0
    nodes: list[str] = field(default_factory=list)
    may_bind: frozenset[str] = frozenset()  # pods, by uid
    passed: set[str] = field(default_factory=set)  # pods that the scheduler goes on to bind
    may_create: frozenset[str] = frozenset()  # controllers, by uid
    has_quota: Callable[[str], bool] = lambda _: False
    starts: dict[str, list[str]] = field(default_factory=dict)  # among ballast: nodes still due, by family
    _sent: dict[str, str] = field(default_factory=dict)  # to one of those, by uid

    def start_afresh(self, seed: int) -> None:
        vars(self).update(vars(Callbacks(seed)))

    def filter(self, question: Json) -> Json:
        """A pod that was turned down may be tried again at any moment. It binds only in its turn."""
        pod, fitting = question["Pod"], question["NodeNames"]
        if uid_of(pod) in self.may_bind or dig(pod, "status", "nominatedNodeName"):
            self.passed.add(uid_of(pod))
            if (due := self.starts.get(family_of(pod))) and uid_of(pod) not in self._sent:
                self._sent[uid_of(pod)] = due.pop(0)
            node = self._sent.get(uid_of(pod))
            return {"NodeNames": [node] if node in fitting else fitting}
        self.passed.discard(uid_of(pod))
        # On every node, or it would preempt on one where it does not fit.
        barred = dict.fromkeys([*fitting, *self.nodes], NOT_ITS_TURN)
        return {"NodeNames": [], "FailedAndUnresolvableNodes": barred}

    def prioritize(self, question: Json) -> list[Json]:
        family = family_of(question["Pod"])
        ranked = sorted(question["NodeNames"], key=lambda node: draw(self.seed, family, node))
        return [{"Host": node, "Score": score} for score, node in enumerate(ranked)]

    def admit(self, request: Json) -> Json:
        """A new pod is gated. Under a quota, controllers create theirs one after another."""
        pod, namespace = request["object"], request["namespace"]
        refusal = {"allowed": False, "status": {"code": 403, "message": NOT_ITS_TURN}}
        if request["dryRun"]:
            return refusal if request.get("name") == OWN else {"allowed": True}
        made = request["userInfo"]["username"].startswith(_CONTROLLERS) and controller_of(pod)
        if made and self.has_quota(namespace) and made["uid"] not in self.may_create:
            return refusal
        if pod["spec"].get("nodeName"):
            return {"allowed": True}
        patch = orjson.dumps([_ADD_GATE[bool(pod["spec"].get("schedulingGates"))]])
        return {"allowed": True, "patchType": "JSONPatch", "patch": base64.b64encode(patch).decode()}


def webhook_configuration(client: Json) -> Json:
    others = {"key": NAME_LABEL, "operator": "NotIn", "values": [OWN]}
    webhook = {
        "name": "turns.kube-harness.test",
        "clientConfig": client,
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
        ],
        "namespaceSelector": {"matchExpressions": [others]},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 30,
    }
    return manifest(
        "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", OWN, webhooks=[webhook]
    )


@contextmanager
def serve_extender(callbacks: Callbacks) -> Iterator[Json]:
    """Gives its entry for the scheduler's configuration."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True
        wbufsize = -1

        def handle(self) -> None:
            with suppress(ConnectionError):  # the scheduler is killed at the end
                super().handle()

        def do_POST(self) -> None:
            question = orjson.loads(self.rfile.read(int(self.headers["Content-Length"])))
            verb = callbacks.filter if self.path == "/filter" else callbacks.prioritize
            body = orjson.dumps(verb(question))
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), name="extender", daemon=True).start()
        try:
            yield {
                "urlPrefix": f"http://127.0.0.1:{server.server_port}",
                "filterVerb": "filter",
                "prioritizeVerb": "prioritize",
                "weight": 1,
                "nodeCacheCapable": True,
                "httpTimeout": "120s",
            }
        finally:
            server.shutdown()
