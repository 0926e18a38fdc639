"""Changes that let a manifest run with no operator, cloud or passing of time. The report names each."""

from contextlib import suppress
from typing import Any

from harness.errors import HarnessError
from harness.kube.objects import Json, Ref, dig
from harness.kube.pods import containers_of, held_spec, is_resizing
from harness.model.volumes import WAITING, attaches, is_zonal
from harness.providers.sim.script import TERMINATED
from harness.rehearse.findings import Report
from harness.rehearse.inputs.job_progress import keep_progress
from harness.rehearse.inputs.manifest import WORKLOADS, Bundle, Manifest, template_of

WEBHOOKS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")

NO_PROVISIONER = "kubernetes.io/no-provisioner"
# What is kept of a real driver: among the parameters of a class, and the attributes of a volume.
NEVER_ATTACHED = "neverAttached"
ZONAL = "zonal"
BLINDLY_ZONAL = "volumeBindingModeWasImmediate"

_DRIVER = "simulated.kube-harness.test"
_VOLUME = ("capacity", "accessModes", "storageClassName", "volumeMode", "nodeAffinity", "claimRef")
_NEEDS_ANOTHER_CONTROLLER = {
    "schedulingGates": "its scheduling gates are taken as lifted",
    "readinessGates": "its readiness gates are taken as met",
    "resourceClaims": "its resource claims are taken as met",
}
_BOOKKEEPING = ("kubectl.kubernetes.io/last-applied", "deprecated.daemonset.", "pv.kubernetes.io/")
_JOB_ENDINGS = ("Complete", "SuccessCriteriaMet", "Failed", "FailureTarget")
_ALLOCATED_TO_A_SERVICE = ("clusterIPs", "ipFamilies", "ipFamilyPolicy", "healthCheckNodePort")


def make_presentable(manifest: Manifest, *, live: bool = False) -> None:
    """Before validation: drop what another cluster allocated, and secret values unless pods really run."""
    body = manifest.body
    annotations = body["metadata"].get("annotations", {})
    for key in [key for key in annotations if key.startswith(_BOOKKEEPING)]:
        del annotations[key]
    spec = body["spec"] if isinstance(body.get("spec"), dict) else {}
    match manifest.kind:
        case "Secret" if not live:
            _remove(body, "data", "stringData", "type")
        case "Service":
            _remove(spec, *_ALLOCATED_TO_A_SERVICE, *(["clusterIP"] * (spec.get("clusterIP") != "None")))
            for port in spec["ports"] if isinstance(spec.get("ports"), list) else ():
                _remove(port, "nodePort")
        case "Pod":
            _remove(spec, "ephemeralContainers")
        case "Node":
            _remove(spec, "podCIDR", "podCIDRs", "configSource")
        case "PersistentVolume":
            _remove(spec.get("claimRef"), "uid", "resourceVersion")
        case "Job" if manifest.dumped and "selector" in spec:
            spec["manualSelector"] = True


def adapt(bundle: Bundle, report: Report) -> None:
    """After validation."""
    left_out = []
    for manifest in bundle.built_in:
        if reason := _reason_to_skip(manifest):
            report.skipped[str(manifest.ref)] = reason
            left_out.append(manifest)
        elif manifest.kind in WEBHOOKS:
            report.skipped[str(manifest.ref)] = "a webhook; it is never called, so its effect is untested"
        elif manifest.kind in ("APIService", "CustomResourceDefinition"):
            report.skipped[str(manifest.ref)] = "an extension of the API; it is not installed"
        elif manifest.kind in ("PersistentVolume", "StorageClass"):
            _disarm_storage(manifest.body)
        elif manifest.kind in WORKLOADS:
            _adapt_workload(manifest, report)
            if manifest.kind == "Job":
                keep_progress(manifest, bundle)
    bundle.without(left_out)


def autoscaler_bounds(bundle: Bundle) -> dict[Ref, tuple[int, int]]:
    bounds: dict[Ref, tuple[int, int]] = {}
    for autoscaler in bundle.of("HorizontalPodAutoscaler"):
        target, floor = autoscaler.spec["scaleTargetRef"], autoscaler.spec.get("minReplicas", 1)
        ref = Ref(autoscaler.ref.namespace, target["kind"], target["name"])
        bounds[ref] = floor, autoscaler.spec.get("maxReplicas") or floor
    return bounds


def _reason_to_skip(manifest: Manifest) -> str | None:
    endings = [each for each in manifest.status.get("conditions") or () if dig(each, "status") == "True"]
    if manifest.kind == "Job" and any(each.get("type") in _JOB_ENDINGS for each in endings):
        return "it has finished"
    return None


def _adapt_workload(manifest: Manifest, report: Report) -> None:
    template, spec = template_of(manifest.body), manifest.spec
    pod = template["spec"]
    with suppress(AttributeError, LookupError, TypeError, HarnessError):  # nothing has validated the status
        if manifest.kind == "Pod" and is_resizing(dumped := {"spec": pod, "status": manifest.status}):
            pod |= held_spec(dumped)
    for key, sentence in _NEEDS_ANOTHER_CONTROLLER.items():
        if pod.pop(key, None) and not manifest.owner:
            report.assume(f"{manifest.ref}: {sentence}.")
    for container in containers_of(pod):
        _remove(container.get("resources"), "claims")
    if (scheduler := pod.pop("schedulerName", "")) not in ("", "default-scheduler"):
        report.assume(f"The default scheduler stands in for the scheduler {scheduler}.")
    _remove(template.get("metadata"), "finalizers")
    _remove(spec, "managedBy")
    if not report.live:
        _remove(spec, "minReadySeconds")  # a wait changes when things happen, not what happens
    if manifest.kind == "Job":
        _remove(spec, "activeDeadlineSeconds", "ttlSecondsAfterFinished")
    if manifest.kind == "Job" and not report.live:
        report.assume("The pods of Jobs never finish, so they hold their capacity throughout.")
    rules = dig(dig(spec, "jobTemplate", "spec") or spec, "podFailurePolicy", "rules") or ()
    if not report.live and any("onExitCodes" in rule for rule in rules):
        report.assume(f"A Job's container that is told to stop is taken to exit with {TERMINATED}.")
    if manifest.kind == "CronJob":
        spec["suspend"] = True
        report.assume("Until --cronjob fires a CronJob, its pod is only dry-run through admission.")


def _disarm_storage(body: Json) -> None:
    """The controller manager has storage plugins of its own, which call servers and delete directories."""
    if body["kind"] == "PersistentVolume":
        body["spec"] = simulated_volume(body["metadata"]["name"], body["spec"])
    elif body["provisioner"] != NO_PROVISIONER:
        zonal, blind = is_zonal(body), body.get("volumeBindingMode") != WAITING
        traits = {
            NEVER_ATTACHED: not attaches(body["provisioner"]),
            ZONAL: zonal,
            BLINDLY_ZONAL: zonal and blind,
        }
        body |= {"provisioner": _DRIVER, "parameters": {key: "true" for key in traits if traits[key]}}
        if zonal:  # a workload that runs has its disk in a zone that suits it, however it got there
            body["volumeBindingMode"] = WAITING


def simulated_volume(handle: str, spec: Json, *, attached: bool = True) -> Json:
    """The spec of a volume that binds and schedules like this one, with no storage behind it."""
    driver = dig(spec, "csi", "driver") or " ".join(spec.keys() - {*_VOLUME})
    attached &= attaches(driver) and not dig(spec, "csi", "volumeAttributes", NEVER_ATTACHED)
    attributes = {} if attached else {"volumeAttributes": {NEVER_ATTACHED: "true"}}
    return {key: spec[key] for key in _VOLUME if key in spec} | {
        "csi": {"driver": _DRIVER, "volumeHandle": handle, **attributes}
    }


def _remove(mapping: Any, *keys: str) -> None:
    if isinstance(mapping, dict):
        for key in keys:
            mapping.pop(key, None)
