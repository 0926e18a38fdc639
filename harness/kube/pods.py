"""What a pod asks for, and how it is doing."""

import re
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Literal

from harness.kube.objects import (
    Json,
    condition_of,
    controller_of,
    dig,
    has_condition,
    is_terminating,
    name_of,
)
from harness.kube.quantity import Amounts, parse_amounts, parse_quantity

# Reasons that `disruption_of` gives.
PREEMPTION = "PreemptionByScheduler"
EVICTION = "EvictionByEvictionAPI"
TAINT_EVICTION = "DeletionByTaintManager"

RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"  # which `kubectl rollout restart` puts on a template

_NO_VICTIMS = re.compile(r"preemption: (0/\d+ nodes|not eligible due to preemptionPolicy)")


def stem_of(pod: Json) -> str:
    """Its name, less any random ending."""
    numbered = dig(controller_of(pod), "kind") == "StatefulSet"
    return name_of(pod) if numbered else str(pod["metadata"].get("generateName") or name_of(pod))


def priority_of(pod: Json) -> int:
    return int(pod["spec"].get("priority") or 0)


def node_of(pod: Json) -> str | None:
    node: str | None = pod["spec"].get("nodeName")
    return node


def phase_of(pod: Json) -> str:
    return str(dig(pod, "status", "phase") or "Pending")


def is_finished(pod: Json) -> bool:
    return phase_of(pod) in ("Succeeded", "Failed")


def is_ready(pod: Json) -> bool:
    """Ready and not on its way out, which is what a budget counts as healthy."""
    return has_condition(pod, "Ready") and not is_terminating(pod) and not is_finished(pod)


def disruption_of(pod: Json) -> str | None:
    """Why the cluster is removing the pod: `PreemptionByScheduler`, `EvictionByEvictionAPI` and so on."""
    condition = condition_of(pod, "DisruptionTarget")
    return condition.get("reason") if condition.get("status") == "True" else None


def preemption_nominee(pod: Json) -> str | None:
    """The node that preemption has promised the pod. From 1.35 a pod is also nominated while it is bound."""
    refusal = condition_of(pod, "PodScheduled")
    if not refusal.get("reason") or _NO_VICTIMS.search(refusal.get("message") or ""):
        return None
    node: str | None = dig(pod, "status", "nominatedNodeName")
    return node


def pod_spec_of(obj: Json) -> Json | None:
    """The spec of a pod, or of the pods that a workload makes."""
    spec: Json | None = (
        obj.get("spec")
        if obj["kind"] == "Pod"
        else dig(obj, "spec", "template", "spec")
        or dig(obj, "spec", "jobTemplate", "spec", "template", "spec")
    )
    return spec


def containers_of(spec: Json) -> list[Json]:
    """Init containers, then the others."""
    return [*(spec.get("initContainers") or ()), *(spec.get("containers") or ())]


def sidecars_of(spec: Json) -> list[Json]:
    return [each for each in spec.get("initContainers") or () if each.get("restartPolicy") == "Always"]


def effective_resources(spec: Json, side: Literal["requests", "limits"] = "requests") -> Amounts:
    """What the scheduler and quotas charge a pod spec: the most that it needs at any one time."""
    sidecars: Amounts = {}
    stages: list[Amounts] = []
    for container in spec.get("initContainers") or ():
        stages.append(total([sidecars, parse_amounts(dig(container, "resources", side))]))
        if container.get("restartPolicy") == "Always":
            sidecars = stages[-1]
    apps = (parse_amounts(dig(container, "resources", side)) for container in spec["containers"])
    peak = total([sidecars, *apps])
    for stage in stages:
        peak |= {resource: max(amount, peak.get(resource, amount)) for resource, amount in stage.items()}
    peak |= parse_amounts(dig(spec, "resources", side))
    overhead = parse_amounts(spec.get("overhead"))
    if side == "limits":  # overhead does not turn "no limit" into one
        overhead = {resource: amount for resource, amount in overhead.items() if resource in peak}
    return total([peak, overhead])


def is_resizing(pod: Json) -> bool:
    return has_condition(pod, "PodResizePending") or has_condition(pod, "PodResizeInProgress")


def held_spec(pod: Json) -> Json:
    """The spec as the scheduler and quotas count it during a resize: the greater of spec and status.

    After a resize that the node can never fit, the status alone counts. Before 1.33 it has no such figures.
    """
    infeasible = condition_of(pod, "PodResizePending").get("reason") == "Infeasible"

    def held(wanted: Json, status: Json) -> Json:
        resources: Json = {}
        for side in ("requests", "limits"):
            sources = [
                None if infeasible else wanted.get(side),
                status["resources"].get(side),
                status.get("allocatedResources") if side == "requests" else None,
            ]
            amounts = [pair for source in sources for pair in (source or {}).items()]
            resources[side] = dict(sorted(amounts, key=lambda pair: parse_quantity(pair[1])))
        return resources

    return _with_status(pod, held)


def allocated_spec(pod: Json) -> Json:
    """The spec with the requests that the kubelet has granted, by which it ranks pods for eviction."""

    def allocated(wanted: Json, status: Json) -> Json:
        return wanted | {"requests": status.get("allocatedResources") or status["resources"].get("requests")}

    return _with_status(pod, allocated)


def _with_status(pod: Json, combine: Callable[[Json, Json], Json]) -> Json:
    """The spec, with the resources of each running container, and the pod's own, combined with its status."""
    spec: Json = pod["spec"]
    status = pod.get("status") or {}
    groups = (status.get(key) or () for key in ("initContainerStatuses", "containerStatuses"))
    statuses = {one["name"]: one for group in groups for one in group if one.get("resources")}
    changes: Json = {}
    for key in ("initContainers", "containers") if statuses else ():
        if spec.get(key):
            changes[key] = [
                one | {"resources": combine(one.get("resources") or {}, statuses[one["name"]])}
                if one["name"] in statuses and (key == "containers" or one.get("restartPolicy") == "Always")
                else one
                for one in spec[key]
            ]
    if spec.get("resources") and status.get("resources"):  # which also sums up what only containers ask for
        whole = combine(spec["resources"], status)
        changes["resources"] = {
            side: {name: (whole.get(side) or {}).get(name, amount) for name, amount in own.items()}
            for side in ("requests", "limits")
            if (own := spec["resources"].get(side))
        }
    return spec | changes if changes else spec


def total(parts: Iterable[Amounts]) -> Amounts:
    amounts: Amounts = {}
    for part in parts:
        for resource, amount in part.items():
            amounts[resource] = amounts.get(resource, Fraction()) + amount
    return amounts
