"""Wrong webhooks, each in place of the program that the webhook suite runs."""

import base64
import json
from collections.abc import Callable
from dataclasses import dataclass

from evidence.defect import Defect, Kind, Trial
from harness.kube import Api, Json
from harness.kube.objects import name_of
from harness.kube.quantity import parse_quantity
from harness.webhooks.program import Program

_MAIN = "/spec/containers/0"


def _sets(path: str, value: object) -> Json:
    patch = json.dumps([{"op": "add", "path": _MAIN + path, "value": value}])
    return {"allowed": True, "patchType": "JSONPatch", "patch": base64.b64encode(patch.encode()).decode()}


def _doubles(pod: Json, _api: Api) -> Json:
    asked = parse_quantity(pod["spec"]["containers"][0]["resources"]["requests"]["memory"])
    return _sets("/resources/requests/memory", str(2 * asked))


def _ignores_limits(_pod: Json, _api: Api) -> Json:
    return _sets("/resources/requests/memory", "2Gi")


def _writes_back_what_it_knows(_pod: Json, _api: Api) -> Json:
    return _sets("/resources", {"requests": {"cpu": "2", "memory": "2Gi"}})


def _refuses_without_a_reason(pod: Json, api: Api) -> Json:
    if api.list("ResourceQuota", pod["metadata"]["namespace"]):
        return {"allowed": False, "status": {"message": "internal error"}}
    return _ignores_limits(pod, api)


@dataclass(frozen=True)
class _answers:
    answer: Callable[[Json, Api], Json]
    kind = Kind.SUBJECT

    def apply(self, trial: Trial) -> None:
        api = trial.fixture("cluster").api

        def call(_program: Program, _path: str, review: Json) -> Json:
            request = review["request"]
            return {"response": {"uid": request["uid"]} | self.answer(request["object"], api)}

        trial.replace(Program, "call", call)


@dataclass(frozen=True)
class _registered:
    """Its configuration has these fields."""

    change: Json
    kind = Kind.SUBJECT

    def apply(self, trial: Trial) -> None:
        api, (own,) = trial.fixture("cluster").api, trial.fixture("webhook").configurations()
        trial.undo.callback(api.patch, own, {"webhooks": own["webhooks"]})
        api.patch(own, {"webhooks": [one | self.change for one in own["webhooks"]]})


class _also_validates:
    """A configuration that fails closed sends the same pods to the same server, which allows them."""

    kind = Kind.SUBJECT

    def apply(self, trial: Trial) -> None:
        cluster, webhook = trial.fixture("cluster"), trial.fixture("webhook")
        (own,) = webhook.configurations()

        def allows_while_up(_request: Json) -> Json | None:
            return {"allowed": True} if webhook._program._process else None

        client = trial.undo.enter_context(cluster.serve_webhook(allows_while_up))
        hook = own["webhooks"][0] | {"failurePolicy": "Fail", "clientConfig": client}
        del hook["reinvocationPolicy"]
        kind, metadata = "ValidatingWebhookConfiguration", {"name": cluster.unique(name_of(own))}
        cluster.create(own | {"kind": kind, "metadata": metadata, "webhooks": [hook]})


DEFECTS = [
    Defect(
        "WH-1",
        "it doubles whatever is asked",
        _answers(_doubles),
        fails="requests.memory goes from 2147483648 to 4294967296",
    ),
    Defect(
        "WH-2",
        "it writes back only the fields that it knows",
        _answers(_writes_back_what_it_knows),
        fails="dropped from the resources of main",
    ),
    Defect(
        "WH-3",
        "it does not look at the limit",
        _answers(_ignores_limits),
        fails="main memory=2Gi over the limit 1024Mi",
    ),
    Defect(
        "WH-4",
        "it refuses a pod over quota without saying why",
        _answers(_refuses_without_a_reason),
        fails="refused in its name saw 400 ... internal error",
    ),
    Defect(
        "WH-5",
        "it raises a request past the limit that the range gave",
        _answers(_ignores_limits),
        fails="refused in its name saw 422 ... less than or equal to memory limit",
    ),
    Defect(
        "WH-6",
        "it fails open, but its validating half fails closed",
        _also_validates(),
        fails="the request is accepted saw 500 ... failed calling webhook",
    ),
    Defect(
        "WH-7",
        "it fails closed in every namespace",
        _registered({"failurePolicy": "Fail", "namespaceSelector": {}}),
        fails="its own pods come back saw 0 of 1 pods came back ... failed calling webhook",
    ),
]
