"""The AdmissionReview protocol (PS-5). Whatever comes in, a review goes out."""

import base64
import traceback

import orjson

from harness.kube import Json
from harness.subjects.podscaler import log
from harness.subjects.podscaler.admission.pod import MalformedPod, Pod, member
from harness.subjects.podscaler.admission.scaler import Denied, Scaler


async def answer(scaler: Scaler, body: bytes) -> Json:
    """The `response` member for a review."""
    uid = ""
    try:
        request = member(orjson.loads(body), "request", dict)
        uid = member(request, "uid", str)
        patch = await scaler.patch(_pod_in(request))
    except (orjson.JSONDecodeError, MalformedPod) as error:
        return refusal(400, f"not a review of a pod: {error}", uid)
    except Denied as error:
        return refusal(500, str(error), uid)
    except Exception:  # a fault of ours is no reason to keep a pod out
        log.error("Could not size a pod; leaving it alone.", error=traceback.format_exc())
        patch = []
    response: Json = {"uid": uid, "allowed": True, "status": {"code": 200}}
    if patch:
        response |= {"patchType": "JSONPatch", "patch": base64.b64encode(orjson.dumps(patch)).decode()}
    return response


def refusal(code: int, message: str, uid: str = "") -> Json:
    return {"uid": uid, "allowed": False, "status": {"code": code, "message": message}}


def reply(response: Json) -> bytes:
    return orjson.dumps(
        {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
    )


def _pod_in(request: Json) -> Pod:
    subject = member(request, "object", dict)
    if subject.get("kind", "Pod") != "Pod":
        raise MalformedPod("its object is of another kind")
    pod = Pod(subject)
    pod.namespace = member(request, "namespace", str) or pod.namespace
    return pod
