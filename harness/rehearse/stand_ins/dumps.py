"""What operators have already made in a dump or snapshot."""

import copy
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from harness.kube.objects import Json, Ref, dig, labels_of
from harness.kube.selectors import selects
from harness.rehearse.inputs.kinds import is_custom
from harness.rehearse.inputs.manifest import Maker, Manifest

Objects = dict[Ref, Manifest]

_HASH = "pod-template-hash"
_OVER = ("Succeeded", "Failed", "Terminating")
_OF_ONE_POD = ("nodeName", "priority", "preemptionPolicy", "ephemeralContainers", "activeDeadlineSeconds")
_PLACEMENT = ("affinity", "nodeSelector", "tolerations", "topologySpreadConstraints", "priorityClassName")


def has_operator(manifest: Manifest) -> bool:
    return bool(manifest.owner and is_custom(str(manifest.owner.get("apiVersion"))))


def reconcile(objects: Objects, resource: Manifest, made: list[Manifest], owned: list[Manifest]) -> bool:
    """Add what a stand-in made, with nothing counted twice. False if the dump's pods take its place."""
    played = True
    for each in owned:
        if each.kind in ("PodDisruptionBudget", "ReplicaSet") and any(_replaces(one, each) for one in made):
            del objects[each.ref]
    for manifest in made:
        there = objects.get(manifest.ref)
        if there and there.dumped and resource.dumped and manifest.kind != "PodDisruptionBudget":
            objects[manifest.ref] = replace(there, maker=manifest.maker, advice=manifest.advice)
            continue
        if there and not there.dumped:
            other = f"{there.maker.ref} makes it too" if there.maker else f"it is at {there.document.where()}"
            raise resource.document.error(f"{resource.ref} would make {manifest.ref}, but {other}")
        pods = _pods_of(manifest, objects, owned)
        if pods and manifest.kind != "Deployment":
            played = False
            maker = manifest.maker and replace(manifest.maker, field=lambda keys: None)
            objects |= {pod.ref: replace(pod, maker=maker, advice=manifest.advice) for pod in pods}
            continue
        objects[manifest.ref] = manifest
        if pods:
            template = copy.deepcopy(_map(manifest.spec, "template"))
            _adopt(objects, pods, f"{manifest.ref.name}-dumped", template, deployment=manifest)
    return played


def _replaces(made: Manifest, dumped: Manifest) -> bool:
    return made.kind == ("Deployment" if dumped.kind == "ReplicaSet" else dumped.kind)


def _pods_of(workload: Manifest, objects: Objects, owned: list[Manifest]) -> list[Manifest]:
    """By their labels, since an operator may own them through other resources."""
    if workload.kind not in ("Deployment", "StatefulSet", "DaemonSet"):
        return []
    sets = {each.ref for each in owned if each.kind == "ReplicaSet"}
    selector = {"matchLabels": _map(workload.spec, "selector", "matchLabels")}
    return [
        pod
        for ref, pod in objects.items()
        if ref.kind == "Pod"
        and ref.namespace == workload.ref.namespace
        and (pod.owner_ref in sets or (has_operator(pod) and selects(selector, labels_of(pod.body))))
    ]


def give_controllers(objects: Objects) -> Iterator[Ref]:
    """A ReplicaSet replaces each set of like pods that an operator owns. Yields their owners."""
    alike: defaultdict[tuple[Ref, str], list[Manifest]] = defaultdict(list)
    for pod in objects.values():
        if pod.kind == "Pod" and pod.owner_ref and has_operator(pod) and _is_replaceable(pod):
            alike[pod.owner_ref, _likeness(pod)].append(pod)
    for (owner, _), pods in alike.items():
        first = min(pods, key=lambda pod: pod.ref)
        spec = {key: value for key, value in first.spec.items() if key not in _OF_ONE_POD}
        template = {"metadata": {"labels": labels_of(first.body)}, "spec": spec | {"restartPolicy": "Always"}}
        made = _adopt(objects, pods, f"{first.ref.name[:50].rstrip('.-')}-operated", copy.deepcopy(template))
        made.maker, made.advice = first.maker or Maker(owner), first.advice
        yield made.maker.ref


def _is_replaceable(pod: Manifest) -> bool:
    """One that is tied to its node by name is some kind of daemon, and goes with that node."""
    spec = _map(pod.body, "spec")
    return (
        bool(spec) and pod.status.get("phase") not in _OVER and "matchFields" not in str(spec.get("affinity"))
    )


def _likeness(pod: Manifest) -> str:
    def of_each(key: str, field: str) -> list[object]:
        items = pod.spec.get(key)
        return [dig(each, field) for each in items] if isinstance(items, list) else []

    sizes = of_each("containers", "resources"), of_each("initContainers", "resources")
    placement = [pod.spec.get(key) for key in _PLACEMENT]
    claims = list(filter(None, of_each("volumes", "persistentVolumeClaim")))
    return json.dumps([labels_of(pod.body), sizes, placement, claims], sort_keys=True)


def _adopt(
    objects: Objects, pods: Iterable[Manifest], name: str, template: Json, deployment: Manifest | None = None
) -> Manifest:
    members = [pod for pod in pods if pod.status.get("phase") not in _OVER] or list(pods)
    ref = Ref(members[0].ref.namespace, "ReplicaSet", name)
    while ref in objects:
        ref = ref._replace(name=f"{ref.name}-x")
    mark = {_HASH: hashlib.sha256(ref.name.encode()).hexdigest()[:10]}
    metadata = template.setdefault("metadata", {})
    metadata["labels"] = _map(metadata, "labels") | mark
    selector = {
        "matchLabels": (_map(deployment.spec, "selector", "matchLabels") if deployment else {}) | mark
    }
    body = {
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": {"name": ref.name, "namespace": ref.namespace, "labels": dict(metadata["labels"])},
        "spec": {"replicas": len(members), "selector": selector, "template": template},
    }
    owner = {"kind": "Deployment", "name": deployment.ref.name} if deployment else None
    objects[ref] = Manifest(body, members[0].document, ref, dumped=True, owner=owner)
    for pod in members:
        marked = pod.body | {"metadata": pod.body["metadata"] | {"labels": labels_of(pod.body) | mark}}
        objects[pod.ref] = replace(pod, body=marked, owner={"kind": "ReplicaSet", "name": ref.name})
    return objects[ref]


def _map(value: Json, *keys: str) -> Json:
    """Nothing is validated yet."""
    found = dig(value, *keys)
    return found if isinstance(found, dict) else {}
