"""Fields and values of a later Kubernetes than the one rehearsed, from k8s.io/api up to 1.37.

They are converted where that keeps their meaning for a rehearsal, and otherwise listed as not covered.
"""

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from harness.kube.objects import Json, dig
from harness.model.node_filters import taint_number, tolerates_value
from harness.model.versions import Rule, holds
from harness.rehearse.findings import Report
from harness.rehearse.inputs import mutating
from harness.rehearse.inputs.manifest import WORKLOADS, Bundle, Manifest
from harness.rehearse.inputs.tracing import Keys, value_at

_WITH_PODS = (*WORKLOADS, "PodTemplate")
_POD = {"Pod": "spec", "PodTemplate": "template.spec", "CronJob": "spec.jobTemplate.spec.template.spec"}
_OF_A_POD = r"(spec\.jobTemplate\.)?(spec\.)?(template\.)?spec\."

# These have no say in where a pod runs, or whether it may.
_HARMLESS = re.compile(
    rf"""{_OF_A_POD}(
        hostnameOverride | securityContext\.seLinuxChangePolicy
      | (c|initC|ephemeralC)ontainers\.(
            restartPolicyRules | lifecycle\.stopSignal | env\.valueFrom\.fileKeyRef
          | volumeMounts\.bindMountOptions | (liveness|readiness|startup)Probe\.grpc\.mode
          | ((liveness|readiness|startup)Probe | lifecycle\.(postStart|preStop))\.httpGet\.protocol)
      | volumes\.(
            emptyDir\.mode | (configMap|downwardAPI|secret|projected)\.defaultUser
          | (projected\.sources\.)?(configMap|downwardAPI|secret)\.items\.user
          | projected\.sources\.(podCertificate(\.user|\.userAnnotations)?
          | (clusterTrustBundle|serviceAccountToken)\.user)))
    | spec\.behavior\.scale(Up|Down)\.tolerance | endpoints\.hints\.forNodes
    | spec\.volumeClaimTemplates\.status\.healthStatus
    | spec\.(nodeAllocatableUpdatePeriodSeconds | serviceAccountTokenInSecrets | preventPodSchedulingIfMissing
      | partitionTypeAttribute | skipNodeOperations | devices\.nodeAllocatableResource(s|Mappings)
      | devices\.attributes\..+\.(bools|ints|strings|versions))""",
    re.VERBOSE,
)
_RELAXED_NAME = re.compile(r"(?![-._a-zA-Z][-.\w]*$)[ -<>-~]+")  # printable, with no `=`
# These have a say. By kind, besides those of every pod.
_OF_PODS = ("resources", "workloadRef", "schedulingGroup", "evictionResponders")
_DECISIVE = {
    "DeviceClass": ["spec.extendedResourceName"],
    "Job": ["spec.scheduling"],
    "CronJob": ["spec.jobTemplate.spec.scheduling"],
    "Node": ["spec.podPreemptionPolicy"],
    "StatefulSet": ["spec.updateStrategy.rollingUpdate.maxUnavailable"],
}
_NO_REPLICAS, _RECREATE, _BY_CLASS = (
    "minReplicas: 0",
    "updateStrategy: Recreate",
    "the scope VolumeAttributesClass",
)
# The field that is no longer the user's once such a value has been replaced.
_REPLACED = {_NO_REPLICAS: "spec.minReplicas", _RECREATE: "spec.updateStrategy", _BY_CLASS: "spec"}


def excuse(manifest: Manifest, keys: Keys, report: Report) -> bool:
    """Whether a field that the API server does not know is one that a later server does."""
    path = ".".join(key for key in keys if isinstance(key, str))
    if path in _decisive(manifest):
        _not_covered(manifest, path, report)
    elif _HARMLESS.fullmatch(path):
        _left_out(manifest, str(keys[-1]), report)
    else:
        return False
    return True


def note_dropped(manifest: Manifest, stored: Json, report: Report) -> None:
    """A server drops, without a word, a field that it knows but whose feature is still off."""
    for path in _decisive(manifest):
        if dig(manifest.body, *path.split(".")) and dig(stored, *path.split(".")) is None:
            _not_covered(manifest, path, report)


def convert(bundles: Sequence[Bundle], taints: Iterable[Json], minor: int, report: Report) -> None:
    """Values that Kubernetes 1.`minor` refuses. `taints` are those of nodes that the input does not hold."""
    mutating.convert(bundles, minor, report)
    manifests = [manifest for bundle in bundles for manifest in bundle.built_in]
    nodes = (manifest.body for manifest in manifests if manifest.kind == "Node")
    every_taint = [*taints, *(taint for node in nodes for taint in _maps(node, "spec.taints"))]
    for manifest in manifests:
        for pod in _maps(manifest.body, _pod_path(manifest)) if manifest.kind in _WITH_PODS else ():
            _compare_tolerations(manifest, pod, every_taint, report)
            if not holds(Rule.CONTAINER_EXTRAS, (1, minor)):
                _simplify_pod(manifest, pod, report)
            if not holds(Rule.RELAXED_VALIDATION, (1, minor)):
                _keep_to_strict_values(manifest, pod, report)
            if pod.get("hostNetwork") is True and pod.get("hostUsers") is False:
                del pod["hostUsers"]
                _left_out(manifest, "hostUsers: false beside hostNetwork", report)
        if manifest.kind == "HorizontalPodAutoscaler" and dig(manifest.body, "spec", "minReplicas") == 0:
            manifest.spec["minReplicas"] = 1
            _not_covered(manifest, _NO_REPLICAS, report)
        scopes = [
            each.get("scopeName") for each in _maps(manifest.body, "spec.scopeSelector.matchExpressions")
        ]
        if "VolumeAttributesClass" in scopes and not holds(Rule.VOLUME_ATTRIBUTES_SCOPE, (1, minor)):
            manifest.body["spec"] = {}
            _not_covered(manifest, _BY_CLASS, report)
        strategy = dig(manifest.body, "spec", "updateStrategy")
        if manifest.kind == "StatefulSet" and dig(strategy, "type") == "Recreate":
            strategy["type"] = "RollingUpdate"
            _not_covered(manifest, _RECREATE, report)


def hides_change(versions: Sequence[Manifest], report: Report) -> bool:
    """Whether all that was changed in an object is in fields that the play left out."""
    last = versions[-1]
    fields = {path: path for path in _decisive(last)} | _REPLACED
    paths = [path for what, path in fields.items() if f"{what} of {last.ref}" in report.skipped]
    if not paths or len(versions) == 1:
        return "spec" in paths
    before, after = (_without(each.body, paths) for each in versions)
    return before == after


def _without(body: Json, paths: Iterable[str]) -> Json:
    """A map that this leaves empty goes too."""
    body = copy.deepcopy(body)
    for path in paths:
        keys = path.split(".")
        while keys:
            last = keys.pop()
            if isinstance(parent := value_at(body, tuple(keys)), dict):
                parent.pop(last, None)
            if parent:
                break
    return body


def _compare_tolerations(manifest: Manifest, pod: Json, taints: list[Json], report: Report) -> None:
    """Gt and Lt become one Equal for each value on these nodes that they tolerate."""
    for toleration in list(_maps(pod, "tolerations")):
        if toleration.get("operator") not in ("Gt", "Lt") or taint_number(toleration.get("value")) is None:
            continue
        values = (each.get("value") for each in taints if each.get("key") == toleration.get("key"))
        tolerated = sorted({int(str(value)) for value in values if tolerates_value(toleration, value)})
        with suppress(AttributeError):  # a map in place of the list is the API server's to refuse
            pod["tolerations"].remove(toleration)
            pod["tolerations"] += [
                toleration | {"operator": "Equal", "value": str(each)} for each in tolerated
            ]
            report.assume(
                f"{manifest.ref}: Gt and Lt tolerations became Equal, for each taint that they match."
            )


def _simplify_pod(manifest: Manifest, pod: Json, report: Report) -> None:
    for group in ("containers", "initContainers"):
        for container in _maps(pod, group):
            if container.pop("restartPolicyRules", None):
                _left_out(manifest, "restartPolicyRules", report)
            # Always makes an init container a sidecar.
            if container.get("restartPolicy") in (
                "Never",
                "OnFailure",
                *["Always"] * (group == "containers"),
            ):
                del container["restartPolicy"]
                _left_out(manifest, "a container's restartPolicy", report)
            for variable in _maps(container, "env"):
                if dig(variable, "valueFrom", "fileKeyRef"):
                    del variable["valueFrom"]
                    _left_out(manifest, "fileKeyRef", report)
    for volume in _maps(pod, "volumes"):
        if isinstance(volume.get("image"), dict):
            del volume["image"]
            volume["projected"] = {}  # like an image, it is read-only and needs no room
            _left_out(manifest, "an image volume", report)


def _keep_to_strict_values(manifest: Manifest, pod: Json, report: Report) -> None:
    for container in (*_maps(pod, "containers"), *_maps(pod, "initContainers")):
        for hook in ("postStart", "preStop"):
            if dig(container, "lifecycle", hook) == {"sleep": {"seconds": 0}}:
                del container["lifecycle"][hook]
                _left_out(manifest, "a sleep of no seconds", report)
        for variable in _maps(container, "env"):
            if isinstance(name := variable.get("name"), str) and _RELAXED_NAME.fullmatch(name):
                variable["name"] = "_" + re.sub(r"\W", "_", name)
                _left_out(manifest, "a variable's name", report)
    searches = dig(pod, "dnsConfig", "searches")
    if isinstance(searches, list) and any(each == "." or "_" in str(each) for each in searches):
        del pod["dnsConfig"]["searches"]
        _left_out(manifest, "a search domain", report)


def _left_out(manifest: Manifest, what: str, report: Report) -> None:
    if report.live and not manifest.owner:  # a pod that really runs may depend on it
        _not_covered(manifest, what, report)
    elif not manifest.owner:
        report.assume(
            f"{manifest.ref}: {what} needs a later Kubernetes. It decides nothing here, and is left out."
        )


def _not_covered(manifest: Manifest, what: str, report: Report) -> None:
    manifest.not_covered.append(what)
    report.skipped[f"{what} of {manifest.ref}"] = "it needs a later Kubernetes, so its effect is not covered"


def _decisive(manifest: Manifest) -> list[str]:
    of_pods = [f"{_pod_path(manifest)}.{key}" for key in _OF_PODS] if manifest.kind in _WITH_PODS else []
    return of_pods + _DECISIVE.get(manifest.kind, [])


def _pod_path(manifest: Manifest) -> str:
    return _POD.get(manifest.kind, "spec.template.spec")


def _maps(value: Any, path: str) -> Iterator[Json]:
    """The map at this path, or those in the list there. Nothing is validated yet."""
    found = value_at(value, tuple(path.split(".")))
    yield from (each for each in (found if isinstance(found, list) else [found]) if isinstance(each, dict))
