"""Edits that several fixes share."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from harness.kube.nodes import HOSTNAME, own_taints
from harness.kube.objects import Json, Ref, dig, labels_of, name_of
from harness.kube.placement import node_terms
from harness.kube.quantity import format_quantity, parse_amounts
from harness.patches import Edit, Patch
from harness.rehearse.explain.words import ITS_PODS, sentence, template_path
from harness.rehearse.simulation.view import View
from harness.wording import counted, listed

_ADDED_POOL = "extra"


def patch(summary: str, *edits: Edit, nodes: Iterable[str] = ()) -> Patch:
    return Patch(f"{sentence(summary)}.", edits, tuple(nodes))


def edit(obj: Json, *path: str | int, to: Any) -> Edit:
    return Edit(str(Ref.of(obj)), path, to)


def pod_edit(workload: Json, *path: str | int, to: Any) -> Edit:
    """`path` starts in the spec of its pods."""
    return edit(workload, *template_path(workload["kind"]), "spec", *path, to=to)


def container_edit(pod: Json, name: str, *path: str, to: Any) -> Edit:
    """For the workload that the finding is about, where only a pod of it is at hand."""
    initial = any(each["name"] == name for each in pod["spec"].get("initContainers") or ())
    return Edit(ITS_PODS, ("initContainers" if initial else "containers", name, *path), to)


def rolling(workload: Json, *, surge: int, unavailable: int) -> Patch:
    key = "strategy" if workload["kind"] == "Deployment" else "updateStrategy"
    retyped = dig(workload, "spec", key, "type") != "RollingUpdate"
    return patch(
        f"roll {name_of(workload)} with maxSurge: {surge} and maxUnavailable: {unavailable}",
        *[edit(workload, "spec", key, "type", to="RollingUpdate")] * retyped,
        edit(workload, "spec", key, "rollingUpdate", "maxSurge", to=surge),
        edit(workload, "spec", key, "rollingUpdate", "maxUnavailable", to=unavailable),
    )


def recreating(deployment: Json) -> Patch:
    return patch(
        "set strategy.type: Recreate, so that the old pod lets go of the disk first",
        edit(deployment, "spec", "strategy", "type", to="Recreate"),
        edit(deployment, "spec", "strategy", "rollingUpdate", to=None),
    )


def spreading(workload: Json, key: str) -> tuple[Patch, ...]:
    """A hard constraint in place of any that it has by that key."""
    if workload["kind"] not in ("Deployment", "StatefulSet", "ReplicaSet"):
        return ()
    rule: Json = {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule"}
    rule |= {"nodeTaintsPolicy": "Honor", "labelSelector": workload["spec"]["selector"]}
    present = dig(workload, "spec", "template", "spec", "topologySpreadConstraints") or ()
    rules = [*(each for each in present if each["topologyKey"] != key), rule]
    return (patch(f"spread by {key}", pod_edit(workload, "topologySpreadConstraints", to=rules)),)


def more_replicas(workload: Json, more: int) -> tuple[Patch, ...]:
    if "replicas" not in workload["spec"]:
        return ()
    replicas = workload["spec"]["replicas"] + more
    summary = f"run {replicas} replicas of {workload['kind']} {name_of(workload)}"
    return (patch(summary, edit(workload, "spec", "replicas", to=replicas)),)


def more_nodes(
    view: View,
    pod: Json,
    like: Json,
    pods: int,
    labels: Mapping[str, str] | None = None,
    *,
    apart: bool = False,
) -> Patch:
    """Nodes like this one for so many such pods, larger if need be. With `apart`, a node for each."""
    size, requests = parse_amounts(like["status"]["allocatable"]), view.requests(pod)
    size = {
        key: max(size.get(key, each), each)
        for key, each in (parse_amounts({"cpu": 0, "memory": 0}) | requests).items()
    }
    each = 1 if apart else min(size[key] // amount for key, amount in requests.items() if amount)
    count = math.ceil(pods / each)
    rules = (rule for term in node_terms(pod["spec"]) for rule in term.get("matchExpressions") or ())
    selected = {*(pod["spec"].get("nodeSelector") or ()), *(rule["key"] for rule in rules)} - {HOSTNAME}
    labels = {key: value for key, value in labels_of(like).items() if key in selected} | dict(labels or {})
    figures = {key: format_quantity(amount, key) for key, amount in size.items() if key != "pods"}
    settings = [
        f"name={_ADDED_POOL}",
        *(f"{key}={amount}" for key, amount in figures.items()),
        *(f"label:{key}={value}" for key, value in labels.items()),
        *(f"taint:{one['key']}={one.get('value', '')}:{one['effect']}" for one in own_taints(like)),
    ]
    described = listed(f"{key} {amount}" for key, amount in figures.items())
    return patch(
        f"add capacity: {counted(count, 'node')} with {described}", nodes=[f"{count}:{','.join(settings)}"]
    )
