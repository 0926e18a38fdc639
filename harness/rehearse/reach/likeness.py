"""Deployments that fare alike where there is room for all, so that one can be played for the others."""

from collections.abc import Sequence

from harness.kube.objects import Json, Ref, dig, labels_of
from harness.kube.placement import uses_volumes
from harness.kube.pods import containers_of
from harness.model.budgets import disruptions_allowed, expected_pods
from harness.model.priority import HIGHEST_USER_PRIORITY
from harness.model.volumes import oversized_scratch
from harness.rehearse.inputs.manifest import Manifest, template_of
from harness.rehearse.reach.fleet import Fleet, Workload

_CHECKED_ONLY_IN_PODS = {"priority", "preemptionPolicy", "overhead", "nodeName"}
# These make no difference while every pod finds a node. Any other field is taken to make one.
_OF_THE_POD = (
    *("containers", "initContainers", "volumes", "securityContext", "imagePullSecrets"),
    *("priorityClassName", "affinity", "topologySpreadConstraints", "serviceAccount", "serviceAccountName"),
)
_OF_THE_WORKLOAD = ("template", "selector", "revisionHistoryLimit", "progressDeadlineSeconds")
_OF_A_CONTAINER = ("name", "image", "command", "args", "env", "envFrom", "resources")
_POD_SECURITY = "pod-security.kubernetes.io/enforce"


def is_plain(workload: Workload, fleet: Fleet) -> bool:
    """Whether `likeness` tells all about it."""
    spec, manifest = workload.spec, workload.manifest
    classes = ["", *(each.ref.name for each in fleet.objects("PriorityClass"))]
    return (
        workload.kind == "Deployment"
        and not (manifest.maker or manifest.spec.get("paused") or uses_volumes(spec))
        and 0 <= workload.priority <= HIGHEST_USER_PRIORITY
        and spec.get("priorityClassName", "") in classes
        and _CHECKED_ONLY_IN_PODS.isdisjoint(spec)
        and all(each.get("image", "") == each.get("image", "").strip() for each in containers_of(spec))
        and not (spec.get("volumes") and any(oversized_scratch(spec)))
    )


def likeness(workload: Workload, budgets: Sequence[Manifest], fleet: Fleet, *, moves: bool) -> object:
    """Equal where admission, the controllers and their budgets treat two workloads the same.

    If no step `moves` its pods, its size and strategy matter only to a budget that allows no eviction.
    """
    lenient = all(_allows_one(each.spec, workload.pods) for each in budgets)
    conduct = [
        _without(workload.manifest.spec, _OF_THE_WORKLOAD),
        [_without(each.spec, ("selector",)) for each in budgets],
        fleet.autoscaled.get(workload.ref),
    ]
    spec, home = workload.spec, workload.ref.namespace
    ranges = [each.spec for each in fleet.objects("LimitRange", home)]
    labels = labels_of(found.body) if (found := fleet.get(Ref("", "Namespace", home))) else {}
    security = sorted((key, value) for key, value in labels.items() if key.startswith(_POD_SECURITY))
    sizes = [[one["resources"] for one in spec.get(key, ())] for key in ("containers", "initContainers")]
    template = template_of(workload.manifest.body)
    return workload.nodes, repr(
        [
            conduct if moves or not lenient or len(budgets) > 1 else bool(workload.pods),
            len(budgets),
            workload.pods if ranges or security else None,  # a refusal is reported with their number
            _without(spec, _OF_THE_POD),
            workload.manifest.advice,
            (ranges, sizes) if ranges else None,
            (security, _privileges(spec), dig(template, "metadata", "annotations")) if security else None,
        ]
    )


def _allows_one(budget: Json, pods: int) -> bool:
    return disruptions_allowed(budget, expected_pods(budget, pods, lambda: pods), pods) > 0


def _privileges(spec: Json) -> object:
    containers = [_without(each, _OF_A_CONTAINER) for each in containers_of(spec)]
    return spec.get("securityContext"), [sorted(each) for each in spec.get("volumes", ())], containers


def _without(mapping: Json, keys: Sequence[str]) -> list[tuple[str, object]]:
    return sorted((key, value) for key, value in mapping.items() if key not in keys)
