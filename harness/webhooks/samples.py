"""The pod that a webhook is expected to rewrite, with whatever makes it do so."""

from pathlib import Path
from typing import NamedTuple

from harness.cluster import Cluster, Namespace
from harness.errors import HarnessError
from harness.expect import Expect
from harness.expect.objects import that
from harness.history import State
from harness.install.manifests import apply_manifests, read_manifests
from harness.kube import ApiError, Json
from harness.kube.builders import manifest
from harness.kube.objects import annotations_of, controller_of, dig, labels_of, merged, name_of, uid_of
from harness.kube.pods import containers_of
from harness.kube.resources import WELL_KNOWN
from harness.rehearse.inputs.manifest import SCALABLE, WORKLOADS, Manifest, template_of
from harness.rehearse.inputs.validation import located


class Sample(NamedTuple):
    """A `pod` as a webhook would be shown it, not yet created, and the `namespace` prepared for it."""

    namespace: Namespace
    pod: Json


def sample(cluster: Cluster, path: str | Path) -> Sample:
    """Give a new `namespace`, and the `pod` of a file's one Pod or workload as a webhook would be shown it.
    A Namespace in the file gives the labels and annotations; other objects are created with their `status`.
    """
    wanted = read_manifests(cluster, path, Namespace(cluster, "default"))
    workloads = [one for one in wanted if one.kind in WORKLOADS]
    if len(workloads) != 1 or workloads[0].kind not in ("Pod", *SCALABLE):
        found = ", ".join(f"{one.kind} {one.ref.name}" for one in workloads) or "none"
        raise HarnessError(f"{path} must hold one Pod, Deployment, StatefulSet or ReplicaSet; it has {found}")
    (workload,) = workloads
    home: Json = next((one.body for one in wanted if one.kind == "Namespace"), {"metadata": {}})
    namespace = cluster.namespace("sample", labels=labels_of(home))
    if annotations := annotations_of(home):
        cluster.api.patch(
            manifest("v1", "Namespace", namespace.name), {"metadata": {"annotations": annotations}}
        )
    owner = None
    for one in sorted(wanted, key=lambda one: one is not workload):
        if one.kind not in ("Namespace", "Pod"):
            one.body["metadata"]["namespace"] = namespace.name
            one.body = merged(one.body, {"spec": {"replicas": 0}} if one is workload else {})
            (made,) = apply_manifests(cluster, [one], wait=False).values()
            if one is workload:
                owner = _owner_of_pods(cluster, made)
            elif one.status and one.kind not in WELL_KNOWN:
                _set_status(cluster, made, one)
    return Sample(namespace, _pod(cluster, namespace, workload, owner))


def _set_status(cluster: Cluster, made: Json, written: Manifest) -> None:
    """It stands for what a controller would have written, such as a recommendation."""
    try:
        cluster.api.patch(made, {"status": written.status}, subresource="status")
    except ApiError as error:
        if error.status != 404:
            raise error if error.missing_permission else located(written, error) from None
        cluster.api.patch(made, {"status": written.status})  # the kind has no such subresource


def _owner_of_pods(cluster: Cluster, workload: Json) -> Json:
    if workload["kind"] != "Deployment":
        return workload

    def sets(state: State) -> list[Json]:
        return [one for one in state.all("ReplicaSet") if dig(controller_of(one), "uid") == uid_of(workload)]

    made = that(f"{name_of(workload)} has a ReplicaSet", lambda state: bool(sets(state)), workload)
    return sets(Expect(cluster.recorder).eventually(made))[0]


def _pod(cluster: Cluster, namespace: Namespace, workload: Manifest, owner: Json | None) -> Json:
    """A template gets the API server's defaults, and passes no webhook for pods."""
    template = template_of(cluster.api.refresh(owner) if owner else workload.body)
    metadata = {key: dig(template, "metadata", key) or {} for key in ("labels", "annotations")}
    holder = manifest("v1", "PodTemplate", "sample", template={"spec": template.get("spec")})
    try:
        spec = namespace.create(holder, dry_run=True)["template"]["spec"]
    except ApiError as error:
        raise error if error.missing_permission else located(workload, error) from None
    for resources in (one["resources"] for one in containers_of(spec)):
        if "limits" in resources:  # only a pod gets this default
            resources["requests"] = resources["limits"] | resources.get("requests", {})
    metadata = {key: value for key, value in metadata.items() if value}
    metadata |= {"name": workload.ref.name, "namespace": namespace.name}
    if owner:
        reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"name": name_of(owner)}
        metadata["ownerReferences"] = [reference | {"uid": uid_of(owner), "controller": True}]
        metadata |= {"name": f"{name_of(owner)}-0", "generateName": f"{name_of(owner)}-"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
