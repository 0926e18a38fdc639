"""Changes that let a manifest really run on this machine. The report names each that could matter."""

from collections.abc import Collection, Iterator

from harness.cluster.images import use_loaded
from harness.images import STRESS_IMAGE
from harness.kube.objects import Json, dig
from harness.kube.pods import containers_of
from harness.rehearse.findings import Report
from harness.rehearse.inputs.encrypted import is_ciphertext
from harness.rehearse.inputs.manifest import WORKLOADS, Bundle, Manifest, template_of

IN_USE = "kube-harness.test/in-use"  # a label, where the cluster also has nodes that are not for the input

_LOCAL_VOLUMES = {"name", "configMap", "secret", "emptyDir", "projected", "downwardAPI", "hostPath"}
_CLAIMS = {"persistentVolumeClaim", "ephemeral"}
_LONGEST_MIN_READY = 30
_IDLE = ["/bin/sh", "-c", "trap 'exit 0' TERM; sleep inf & wait"]


def blank_encrypted(bundle: Bundle, report: Report) -> None:
    """Before validation, which would refuse them."""
    for secret in bundle.of("Secret"):
        for values in (secret.body.get(key) for key in ("data", "stringData")):
            if isinstance(values, dict) and (keys := [key for key in values if is_ciphertext(values[key])]):
                values |= dict.fromkeys(keys, "")
                secret.body.pop("type", None)
                report.assume(f"{secret.ref} is encrypted, so its pods get empty values.")


def make_runnable(bundle: Bundle, images: Collection[str], report: Report, *, confined: bool) -> None:
    for workload in bundle.of(*WORKLOADS):
        pod = template_of(workload.body)["spec"]
        _idle_stand_ins(workload, pod, report)
        use_loaded(pod, images)
        _mount_scratch(workload, pod, report)
        if confined:
            pod["nodeSelector"] = pod.get("nodeSelector", {}) | {IN_USE: "true"}
        if runtime := pod.pop("runtimeClassName", None):
            pod.pop("overhead", None)
            report.assume(f"The default runtime stands in for RuntimeClass {runtime}, with no overhead.")
        if workload.spec.get("minReadySeconds", 0) > _LONGEST_MIN_READY:
            workload.spec["minReadySeconds"] = _LONGEST_MIN_READY
            report.assume(f"{workload.ref}: its minReadySeconds is cut to {_LONGEST_MIN_READY}.")


def images_of(workload: Manifest) -> Iterator[str]:
    """Those that must be given. The manifest has not been validated yet."""
    for key in ("initContainers", "containers"):
        containers = dig(template_of(workload.body), "spec", key)
        for container in containers if isinstance(containers, list) else ():
            if isinstance(image := dig(container, "image"), str) and not _is_made_up(image, workload):
                yield image


def _is_made_up(image: str, workload: Manifest) -> bool:
    """A stand-in gives the operator's own containers bare names, which the user never wrote."""
    return not {"/", ":"} & set(image) and f"'image': '{image}'" not in str(workload.document.value)


def _idle_stand_ins(workload: Manifest, pod: Json, report: Report) -> None:
    for container in containers_of(pod):
        if _is_made_up(container["image"], workload):
            once = container not in pod["containers"] and container.get("restartPolicy") != "Always"
            container |= {"image": STRESS_IMAGE, "command": ["/bin/true"] if once else _IDLE}
            report.assume("The containers that an operator or injector would add are idle placeholders.")


def _mount_scratch(workload: Manifest, pod: Json, report: Report) -> None:
    """A claim stays, to decide where the pod may run. A kubelet leaves alone what no container mounts."""
    volumes = pod.get("volumes", [])
    remote = {each["name"] for each in volumes if each.keys() - _LOCAL_VOLUMES}
    remote |= {each["metadata"]["name"] for each in workload.spec.get("volumeClaimTemplates", ())}
    if not remote:
        return
    scratch = {name: f"{name[:50]}-scratch-{number}" for number, name in enumerate(sorted(remote))}
    for container in containers_of(pod):
        container.pop("volumeDevices", None)
        for mount in container.get("volumeMounts", ()):
            mount["name"] = scratch.get(mount["name"], mount["name"])
    kept = [each for each in volumes if each["name"] not in remote or each.keys() & _CLAIMS]
    pod["volumes"] = [*kept, *({"name": name, "emptyDir": {}} for name in scratch.values())]
    gap = (
        f"The volumes of {workload.ref} are empty folders, so its data does not outlive a pod, and no pod "
        "waits for a disk that another holds. A rehearsal without --live plays that wait."
    )
    if gap not in report.not_covered:
        report.not_covered.append(gap)
