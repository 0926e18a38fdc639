"""Disks that one node holds, and storage settings that doom a pod."""

from collections.abc import Iterator, Mapping

from harness.findings import Finding
from harness.kube.nodes import HOSTNAME, ZONE, own_taints
from harness.kube.objects import Json, Ref, dig, labels_of, name_of, namespace_of
from harness.kube.placement import REQUIRED, claim_names, pod_terms
from harness.kube.pods import node_of
from harness.kube.quantity import format_quantity, parse_quantity
from harness.model.controllers import surge_and_unavailability, workload_status
from harness.model.node_filters import accepts
from harness.model.volumes import ONE_POD, WAITING, Scratch, allowed_zones, oversized_scratch
from harness.patches import Field
from harness.rehearse import kinds
from harness.rehearse.explain.edits import edit, patch, pod_edit, recreating
from harness.rehearse.explain.words import Explanation, amounts, template_path
from harness.rehearse.inputs.adaptation import BLINDLY_ZONAL
from harness.rehearse.inputs.manifest import template_labels
from harness.rehearse.simulation.view import View
from harness.rehearse.simulation.volumes import Held, exclusive_claims
from harness.wording import listed


def explain_held(view: View, pod: Json, held: Held) -> Explanation:
    workload, holder = view.workload(pod), view.workload(held.pod)
    who = f"{Ref.of(holder).seen_from(namespace_of(pod) or '')} on {node_of(held.pod)}"
    title = f"PersistentVolumeClaim {held.claim}"
    own = "give each pod a claim of its own, as a StatefulSet does"
    field = Field(
        str(Ref(namespace_of(pod) or "", "PersistentVolumeClaim", held.claim)), ("spec", "accessModes")
    )
    if held.mode == ONE_POD:
        return Explanation(f"{title} is {ONE_POD}, and a pod of {who} uses it.", own, cause_field=field)
    cause = (
        f"It is placed on {node_of(pod)}, but {title} is ReadWriteOnce, so its disk attaches to one node at "
        f"a time, and a pod of {who} holds it."
    )
    labels = template_labels(holder)
    term = {"labelSelector": {"matchLabels": labels}, "topologyKey": HOSTNAME}
    together = "keep the pods that share the disk on one node, by pod affinity"
    change = pod_edit(workload, "affinity", "podAffinity", REQUIRED, "-", to=term)
    patches = (patch(together, change),) if labels else ()
    return Explanation(cause, f"{own}, or {together}", patches=patches, cause_field=field)


def storage_warnings(view: View, classes: Mapping[str, Json]) -> Iterator[Finding]:
    lone = (pod for pod in view.all("Pod") if not view.owner(pod))
    for workload in sorted([*view.workloads(), *lone], key=Ref.of):
        pods = [workload] if workload["kind"] == "Pod" else workload_status(view, workload).pods
        for pod in pods[:1]:  # it has the defaults of LimitRanges, which its template lacks
            for scratch in oversized_scratch(pod["spec"]):
                yield _outgrown(workload, pod, scratch).finding(
                    kinds.EVICTED, Ref.of(workload), pods=len(pods)
                )
            if blind := _blind_binding(view, pod, classes):
                yield blind.finding(kinds.UNSCHEDULABLE, Ref.of(workload), pods=len(pods))
            if risk := _surge_for_one_disk(view, workload, pod):
                yield risk.finding(kinds.ROLLOUT_STUCK, Ref.of(workload), pods=len(pods))


def _surge_for_one_disk(view: View, workload: Json, pod: Json) -> Explanation | None:
    """Such a rollout finishes only if the new pod happens to land beside the old one."""
    if dig(workload, "spec", "strategy", "type") != "RollingUpdate":
        return None
    _, unavailable = surge_and_unavailability(workload, workload["spec"]["replicas"])
    for name, mode in () if unavailable else exclusive_claims(view, pod):
        beside = any(term["topologyKey"] == HOSTNAME for term in pod_terms(pod["spec"], "podAffinity"))
        if mode == ONE_POD or not (beside or sum(accepts(node, pod) for node in view.all("Node")) == 1):
            fix = recreating(workload)
            return Explanation(
                f"A rollout can stop: the old pod keeps the {mode} PersistentVolumeClaim {name} until the "
                "new one is Ready, and the new one may be placed where it cannot have the disk.",
                fix.summary.removesuffix("."),
                patches=(fix,),
            )
    return None


def _outgrown(workload: Json, pod: Json, scratch: Scratch) -> Explanation:
    resource, container = scratch.resource, pod["spec"]["containers"][0]
    end = "it is killed for lack of memory" if resource == "memory" else "the kubelet evicts it"
    cause = (
        f"emptyDir {listed(scratch.volumes)} may grow to {format_quantity(scratch.size, resource)}, "
        f"but counts against the pod's limit of {amounts({resource: scratch.limit})}: past that, {end}."
    )
    own = parse_quantity(dig(container, "resources", "limits", resource) or 0)
    enough = format_quantity(own + scratch.size, resource)
    fix = f"raise limits.{resource} of container {container['name']} to {enough}"
    change = pod_edit(workload, "containers", container["name"], "resources", "limits", resource, to=enough)
    path = (*template_path(workload["kind"]), "spec", "volumes", scratch.volumes[0], "emptyDir", "sizeLimit")
    return Explanation(
        cause,
        f"{fix}, or lower the sizeLimit",
        patches=(patch(fix, change),),
        cause_field=Field(change.object, path),
    )


def _blind_binding(view: View, pod: Json, classes: Mapping[str, Json]) -> Explanation | None:
    """With Immediate, the provisioner picks a zone before it knows the pod."""
    namespace, nodes = namespace_of(pod) or "", view.all("Node")
    claims = [view.get(Ref(namespace, "PersistentVolumeClaim", name)) for name in claim_names(pod["spec"])]
    blind = [
        (claim, found)
        for claim in filter(None, claims)
        if BLINDLY_ZONAL
        in (found := classes.get(claim["spec"].get("storageClassName", ""), {})).get("parameters", ())
        and dig(claim, "spec", "volumeName") in (None, f"pvc-{claim['metadata']['uid']}")
    ]
    uncordoned = (node | {"spec": {"taints": own_taints(node)}} for node in nodes)
    suitable = {labels_of(node).get(ZONE) for node in uncordoned if accepts(node, pod)}
    # A provisioner puts all the disks of one pod of a StatefulSet in the same zone.
    several = len(blind) > 1 and view.workload(pod)["kind"] != "StatefulSet"
    for claim, storage_class in blind:
        zones = allowed_zones(storage_class) or {
            labels_of(node)[ZONE] for node in nodes if ZONE in labels_of(node)
        }
        if barren := sorted(zones - suitable):
            risk = f"It may pick {listed(barren)}, where no node suits the pod."
        elif several and len(zones) > 1:
            risk = "It may put the pod's disks in different zones, and then no node reaches them all."
        else:
            continue
        title = f"StorageClass {name_of(storage_class)}"
        fix = f"create {title} again with volumeBindingMode: {WAITING}"
        change = edit(storage_class, "volumeBindingMode", to=WAITING)
        return Explanation(
            f"{title} binds Immediate, so the zone of PersistentVolumeClaim {name_of(claim)} "
            f"is picked with no regard for the pod. {risk}",
            fix,
            patches=(patch(fix, change),),
        )
    return None
