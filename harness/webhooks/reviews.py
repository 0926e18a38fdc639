"""The API server's side of an AdmissionReview."""

import base64
import uuid

import jsonpatch
import orjson

from harness.kube import ApiError, Json
from harness.kube.objects import dig, labels_of, name_of, namespace_of
from harness.kube.selectors import selects
from harness.model.webhooks import sees_pod_creation, selects_labels


def is_asked(hook: Json, pod: Json, namespace: Json) -> bool:
    """Whether its rules and selectors take in the pod's creation. Its `matchConditions` are not read."""
    in_namespace = selects(hook["namespaceSelector"], labels_of(namespace))
    return sees_pod_creation(hook) and in_namespace and selects_labels(hook, labels_of(pod))


def creation_of(pod: Json) -> Json:
    kind = {"group": "", "version": "v1", "kind": "Pod"}
    resource = {"group": "", "version": "v1", "resource": "pods"}
    return {
        "uid": str(uuid.uuid4()),
        "kind": kind,
        "requestKind": kind,
        "resource": resource,
        "requestResource": resource,
        "name": name_of(pod),
        "namespace": namespace_of(pod),
        "operation": "CREATE",
        "userInfo": {"username": "kube-harness", "groups": ["system:authenticated"]},
        "object": pod,
        "oldObject": None,
        "dryRun": True,
        "options": {"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions", "dryRun": ["All"]},
    }


def review_of(request: Json) -> Json:
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}


def outcome(hook: Json, pod: Json, reply: Json) -> Json:
    """The pod after this answer. Raises ApiError for a refusal, and ValueError for what is no answer."""
    if not isinstance(response := dig(reply, "response"), dict):
        raise ValueError("its answer has no `response`")
    if not response.get("allowed"):
        message = (
            f'admission webhook "{hook["name"]}" denied the request: {dig(response, "status", "message")}'
        )
        raise ApiError(max(dig(response, "status", "code") or 0, 400), {"message": message})
    try:
        for operation in orjson.loads(base64.b64decode(response.get("patch") or "") or b"[]") or ():
            pod = _applied(pod, operation)
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError) as error:
        raise ValueError(f"its patch does not apply ({type(error).__name__})") from None
    return pod


def _applied(pod: Json, operation: Json) -> Json:
    try:
        return dict(jsonpatch.apply_patch(pod, [operation]))
    except jsonpatch.JsonPatchConflict:
        if operation["op"] != "replace":
            raise
        return _applied(pod, operation | {"op": "add"})  # the API server lets a missing key be replaced
