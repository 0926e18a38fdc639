"""A repository's objects among those of a real cluster."""

import copy
from dataclasses import replace

from harness.kube.objects import Json, dig
from harness.kube.quantity import parse_amounts
from harness.kube.selectors import selects
from harness.rehearse.gate.change import containers_in
from harness.rehearse.inputs.manifest import (
    SCALABLE,
    WORKLOADS,
    Bundle,
    Manifest,
    template_labels,
    template_of,
)

_PLACING = ("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "priorityClassName")
# The cluster has bound these, or filled them in, and the repository cannot say how.
_KEPT_LIVE = ("PersistentVolume", "PersistentVolumeClaim", "Job")


def among(cluster: Bundle, own: Bundle, *, afresh: bool = False) -> Bundle:
    """Its objects replace their live copies. Live pods stay where they run, if it would make the same."""
    live = {each.ref: each for each in cluster.built_in}
    ours = {each.ref: _in_place_of(live.get(each.ref), each) for each in own.built_in}
    adopting = {
        ref
        for ref, manifest in ours.items()
        if ref.kind in WORKLOADS and ref in live and not afresh and _pods_of(manifest) == _pods_of(live[ref])
    }

    operated = {each.ref for each in cluster.of("ReplicaSet") if _is_remade(each, own)}

    def stays(manifest: Manifest) -> bool:
        if operated & {manifest.ref, manifest.owner_ref}:
            return False
        parent = live.get(manifest.owner_ref) if manifest.owner_ref else None
        top = (parent and parent.owner_ref) or manifest.owner_ref
        if top and top.kind == "ReplicaSet" and not parent:  # a dump may leave them out
            top = top._replace(kind="Deployment", name=top.name.rpartition("-")[0])
        if top is None or top not in ours:
            return manifest.ref not in ours
        # Its ReplicaSets go, to be made again from our template; it would take theirs for outdated.
        return manifest.kind == "Pod" and top in adopting and top.kind != "CronJob"

    return replace(
        own,
        built_in=[*filter(stays, cluster.built_in), *ours.values()],
        custom=[*cluster.custom, *own.custom],
    )


def names_in(bundle: Bundle) -> set[str]:
    return {str(each.ref) for each in bundle.manifests}


def _is_remade(live: Manifest, own: Bundle) -> bool:
    """Whether it holds an operator's pods, which a stand-in of ours makes again."""
    made = (each for each in own.of("StatefulSet") if each.maker and each.ref.namespace == live.ref.namespace)
    return bool(live.maker) and any(
        selects(each.spec.get("selector"), template_labels(live.body)) for each in made
    )


def _in_place_of(live: Manifest | None, own: Manifest) -> Manifest:
    if live is None:
        return own
    if own.kind in _KEPT_LIVE:
        return live
    body = copy.deepcopy(own.body)
    if own.kind in SCALABLE and isinstance(body.get("spec"), dict) and "replicas" in live.spec:
        body["spec"].setdefault("replicas", live.spec["replicas"])
    if own.kind in ("Namespace", "Node"):  # others label these too
        body["metadata"]["labels"] = live.body["metadata"].get("labels", {}) | body["metadata"].get(
            "labels", {}
        )
    return replace(own, body=body, status=own.status or live.status)


def _pods_of(workload: Manifest) -> object:
    """All that decides where its pods go, and whose they are."""

    def resources(container: Json) -> object:
        parts = (dig(container, "resources", key) for key in ("requests", "limits"))
        return [parse_amounts(each) if isinstance(each, dict) else {} for each in parts]

    template = template_of(workload.body)
    return (
        dig(template, "metadata", "labels"),
        list(map(resources, containers_in(workload.body))),
        [dig(template, "spec", key) or None for key in _PLACING],
    )
