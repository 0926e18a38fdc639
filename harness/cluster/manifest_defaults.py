"""Fit a manifest to the cluster at hand, and keep it from preempting other people's pods."""

import copy

from harness.capability import Capability
from harness.cluster.images import use_loaded
from harness.cluster.scenario import Scenario
from harness.errors import Unsupported
from harness.kube.builders import CLASS_OF_VALUE, PARKING_SCHEDULER, SLOT
from harness.kube.objects import Json, dig, merged, name_of
from harness.kube.pods import containers_of, pod_spec_of
from harness.kube.stress import STRESS_IMAGE

# What restricted Pod Security asks for. A seccomp filter slows each start, so clusters of our own go without.
_RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def fitted(obj: Json, scenario: Scenario, namespace: str, *, dry_run: bool = False) -> Json:
    if not scenario.api.resource(obj["kind"], obj["apiVersion"]).namespaced:
        raise TypeError(f"a {obj['kind']} belongs to no namespace: use cluster.create")
    obj = copy.deepcopy(obj)
    obj["metadata"]["namespace"] = namespace
    spec = pod_spec_of(obj)
    if spec is not None:
        will_run = not dry_run and (spec.get("schedulerName") != PARKING_SCHEDULER or "nodeName" in spec)
        for container in containers_of(spec):
            _fit_container(container, spec, scenario, will_run=will_run)
        use_loaded(spec, scenario._images)
        _fit_class(spec, scenario, harmless=will_run and scenario.is_shared)
    return obj


def _fit_container(container: Json, spec: Json, scenario: Scenario, *, will_run: bool) -> None:
    for amounts in (container.get("resources") or {}).values():
        if SLOT in amounts:
            amounts[scenario.slot] = amounts.pop(SLOT)
    if container.get("image") == STRESS_IMAGE:
        try:
            container["image"] = scenario.running.stress_image
        except Unsupported:
            if will_run:
                raise
        as_root = 0 in (
            dig(container, "securityContext", "runAsUser"),
            dig(spec, "securityContext", "runAsUser"),
        )
        if scenario.running.profile is None and not as_root:
            container["securityContext"] = merged(_RESTRICTED, container.get("securityContext") or {})


def _fit_class(spec: Json, scenario: Scenario, *, harmless: bool) -> None:
    """A pod that must be `harmless` gets a class that never preempts, even if it named none."""
    name = spec.get("priorityClassName") or (f"{CLASS_OF_VALUE}0" if harmless else "")
    if name.startswith(CLASS_OF_VALUE):
        value = int(name.removeprefix(CLASS_OF_VALUE))
        spec["priorityClassName"] = name_of(
            scenario.priority_class(value, policy="Never" if harmless else None)
        )
    elif harmless and (scenario.own_class(name) or {}).get("preemptionPolicy") != "Never":
        scenario.require(Capability.CLUSTER_WIDE)
