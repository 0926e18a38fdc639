"""A cluster as a file for `rehearse`. It only lists, and copies only what scheduling and admission read."""

from collections.abc import Iterator
from typing import Any

import orjson

from harness.errors import HarnessError
from harness.kube import Api, ApiError, Json
from harness.kube.objects import condition_of, controller_of, dig, is_terminating
from harness.kube.pods import held_spec, is_finished, is_resizing
from harness.model.jobs import COMPLETION_INDEX, INDEX_FAILURES
from harness.rehearse.inputs.adaptation import simulated_volume
from harness.rehearse.inputs.intake import SNAPSHOT
from harness.rehearse.inputs.job_progress import PROGRESS
from harness.rehearse.inputs.manifest import WORKLOADS, template_of

_KINDS = (
    "Namespace",
    "Node",
    "PriorityClass",
    "RuntimeClass",
    "StorageClass",
    "LimitRange",
    "ResourceQuota",
    "PodDisruptionBudget",
    "HorizontalPodAutoscaler",
    *WORKLOADS,
    "PersistentVolumeClaim",
    "PersistentVolume",
)
_ANNOTATIONS = (
    "deployment.kubernetes.io/revision",
    "kubernetes.io/config.mirror",
    "kubernetes.io/limit-ranger",
    "storageclass.kubernetes.io/is-default-class",
    COMPLETION_INDEX,
    INDEX_FAILURES,
    "karpenter.sh/do-not-disrupt",
    "cluster-autoscaler.kubernetes.io/safe-to-evict",
    "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes",
    *(f"sidecar.istio.io/{key}" for key in ("inject", "proxyCPU", "proxyMemory")),
    *(f"sidecar.istio.io/{key}" for key in ("proxyCPULimit", "proxyMemoryLimit")),
)
_CONTAINER = ("name", "image", "resources", "restartPolicy", "ports", "securityContext")
_PLAIN_VOLUMES = {"persistentVolumeClaim", "emptyDir", "hostPath", "ephemeral"}
_SPECS = {
    "Node": ("taints", "unschedulable"),
    "HorizontalPodAutoscaler": ("scaleTargetRef", "minReplicas", "maxReplicas"),
}


def take_snapshot(api: Api) -> bytes:
    """JSON with one object on each line, so that messages about it can point at one."""
    header = SNAPSHOT | {"kubernetes": api.version_text}
    items = b",\n".join(orjson.dumps(outline(obj)) for obj in _objects(api))
    return orjson.dumps(header)[:-1] + b',"items":[\n' + items + b"\n]}\n"


def _objects(api: Api) -> Iterator[Json]:
    for kind in _KINDS:
        try:
            yield from filter(_matters, api.list(kind))
        except ApiError as error:
            if error.missing_permission:
                raise HarnessError(
                    f"this user {error.missing_permission} across the cluster, "
                    "and a snapshot without them would mislead"
                ) from None
            raise


def _matters(obj: Json) -> bool:
    if obj["kind"] == "ReplicaSet" and controller_of(obj):
        return bool(obj["spec"]["replicas"])
    return not (obj["kind"] == "Pod" and (is_terminating(obj) or is_finished(obj)))


def outline(obj: Json) -> Json:
    """The object without its commands, environment, annotations, and the options of storage drivers."""
    kind = obj["kind"]
    status = _status(obj)
    kept = {
        key: value
        for key, value in obj.items()
        if key not in ("status", "parameters", "mountOptions", "description")
    }
    if kind in _SPECS:
        kept["spec"] = _only(obj["spec"], *_SPECS[kind])
    if kind == "Pod" and is_resizing(obj):  # the figures in its status are left out
        kept["spec"] = held_spec(obj)
    if kind == "PersistentVolume":
        kept["spec"] = simulated_volume(obj["metadata"]["name"], obj["spec"])
    if kind in WORKLOADS:
        _strip_pod(template_of(kept)["spec"])
    _strip_metadata(kept)
    return kept | ({"status": status} if status else {})


def _status(obj: Json) -> Json:
    status = obj.get("status") or {}
    match obj["kind"]:
        case "Node":
            return _only(status, "allocatable")
        case "Pod":
            ready = {"type": "Ready", "status": condition_of(obj, "Ready").get("status", "False")}
            return _only(status, "phase", "startTime") | {"conditions": [ready]}
        case "Job":
            conditions = [_only(each, "type", "status") for each in status.get("conditions") or ()]
            return _only(status, "active", *PROGRESS) | {"conditions": conditions}
    return {}


def _strip_pod(spec: Json) -> None:
    for group in ("initContainers", "containers"):
        if group in spec:
            spec[group] = [_only(container, *_CONTAINER) for container in spec[group]]
    spec["volumes"] = [volume for volume in spec.get("volumes") or () if _PLAIN_VOLUMES & volume.keys()]
    for key in ("ephemeralContainers", "imagePullSecrets", "hostAliases"):
        spec.pop(key, None)


def _strip_metadata(value: Any) -> None:
    """At every depth, since templates of pods, jobs and claims have metadata too."""
    if isinstance(value, dict) and isinstance(metadata := value.get("metadata"), dict):
        annotations = _only(dig(metadata, "annotations") or {}, *_ANNOTATIONS)
        value["metadata"] = _only(metadata, "name", "namespace", "uid", "labels", "ownerReferences")
        value["metadata"] |= {"annotations": annotations} if annotations else {}
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _strip_metadata(inner)


def _only(mapping: Json, *keys: str) -> Json:
    return {key: mapping[key] for key in keys if key in mapping}
