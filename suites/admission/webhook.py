"""The answers of a webhook that a test serves."""

import base64
import json


def allow(*patch):
    if not patch:
        return {"allowed": True}
    return {
        "allowed": True,
        "patchType": "JSONPatch",
        "patch": base64.b64encode(json.dumps(patch).encode()).decode(),
    }


def deny(message):
    return {"allowed": False, "status": {"message": message}}


class Webhook:
    """Answers by a function of the pod, and remembers the latest pod of each name."""

    def __init__(self, answer):
        self.shown = {}
        self._answer = answer

    def __call__(self, request):
        self.shown[request["name"]] = request["object"]
        return self._answer(request["object"])
