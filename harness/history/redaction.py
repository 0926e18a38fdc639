"""What is left out of a recorded object: every place where people put credentials, and bulk."""

import re

from harness.history.kubelet_text import redact_message
from harness.kube.objects import Json, dig
from harness.kube.pods import pod_spec_of
from harness.kube.resources import WELL_KNOWN

_CONTAINER_FIELDS = ("name", "image", "resources", "restartPolicy", "resizePolicy", "ports")
_WEBHOOK_FIELDS = ("name", "rules", "namespaceSelector", "objectSelector")  # an address can carry a token
_OWN_ANNOTATION = re.compile(
    r"(?!kubectl\.)([a-z0-9.-]+\.)?(kubernetes\.io|k8s\.io|kube-harness\.test)/(?!change-cause)"
    r"|deprecated\.daemonset\.template\.generation$"
)


def redact(kind: str, obj: Json) -> Json:
    """Strip a freshly decoded object in place."""
    obj["metadata"].pop("managedFields", None)
    if kind == "Event":  # its annotations are the kubelet's figures
        if "message" in obj and dig(obj, "source", "component") == "kubelet":
            obj["message"] = redact_message(obj["message"])
        return obj
    _keep_own_annotations(obj["metadata"])
    webhooks = obj.pop("webhooks", ())
    if kind == "MutatingWebhookConfiguration":
        obj["webhooks"] = [{key: one[key] for key in _WEBHOOK_FIELDS if key in one} for one in webhooks]
    if kind in ("Secret", "ConfigMap"):  # only a plugin can ask for these
        obj |= {field: dict.fromkeys(obj[field], "") for field in ("data", "binaryData") if field in obj}
    elif kind not in WELL_KNOWN or kind == "PodTemplate":
        _redact_within([value for field, value in obj.items() if field != "metadata"])
    elif kind == "Node":
        obj.get("status", {}).pop("images", None)
    elif spec := pod_spec_of(obj):
        _keep_own_annotations(dig(obj, "spec", "template", "metadata"))
        for group in ("initContainers", "containers", "ephemeralContainers"):
            if group in spec:
                spec[group] = [
                    {key: one[key] for key in _CONTAINER_FIELDS if key in one} for one in spec[group]
                ]
        if "volumes" in spec:
            spec["volumes"] = [_volume_outline(volume) for volume in spec["volumes"]]
        for group in ("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses"):
            for status in dig(obj, "status", group) or ():
                for state in ("state", "lastState"):  # a termination message may be the end of the log
                    (dig(status, state, "terminated") or {}).pop("message", None)
                    if "message" in (waiting := dig(status, state, "waiting") or {}):
                        waiting["message"] = redact_message(waiting["message"])
    return obj


def _redact_within(value: object) -> None:
    """A custom resource may hold containers, or whole Secrets, at any depth."""
    if isinstance(value, dict):
        secret = ("data", "stringData") if value.get("kind") == "Secret" else ()
        for field in ("env", "args", "command", "annotations", *secret):
            value.pop(field, None)
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _redact_within(inner)


def _keep_own_annotations(metadata: Json | None) -> None:
    if metadata and (annotations := metadata.get("annotations")):
        metadata["annotations"] = {
            key: text for key, text in annotations.items() if _OWN_ANNOTATION.match(key)
        }


def _volume_outline(volume: Json) -> Json:
    """Drivers take passwords as options, so most sources keep only their type."""
    return {
        key: value if key in ("name", "emptyDir", "persistentVolumeClaim") else {}
        for key, value in volume.items()
    }
