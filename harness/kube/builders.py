"""Short ways to write the objects that scenarios are made of. Each returns a plain manifest."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict, Unpack

from harness.kube.nodes import HOSTNAME
from harness.kube.objects import Json, dig, labels_of, merged, name_of
from harness.kube.quantity import Quantity
from harness.kube.stress import STRESS_IMAGE, Action, container_fields

LOW, MEDIUM, HIGH = 10, 100, 1000

# Stand-ins that a Namespace replaces with names of its own test's.
SLOT = "kube-harness.test/slot"
CLASS_OF_VALUE = "kube-harness.test/priority:"

PARKING_SCHEDULER = "kube-harness-parked"

Quantities = Mapping[str, Quantity]


class PodOptions(TypedDict, total=False):
    priority: int | str | Json | None  # a value such as `LOW`, for which a class is made; a name; or a class
    slots: int  # how much of `cluster.node(slots=...)` it takes
    on: Json | Sequence[Json] | None  # the node, or nodes, that it may be scheduled to
    requests: Quantities | None  # of its one container
    limits: Quantities | None  # of its one container
    does: Iterable[Action]  # actions, which run in this order
    labels: Mapping[str, str]  # besides `app`
    grace: int  # its `terminationGracePeriodSeconds`
    parked: bool  # admitted but never scheduled, which is all that an admission test needs
    spec: Json  # merged over the finished pod spec; None removes a key


def container(
    name: str,
    *,
    requests: Quantities | None = None,
    limits: Quantities | None = None,
    does: Iterable[Action] = (),
) -> Json:
    """A stress container, for a pod that has several."""
    resources = {
        side: _texts(amounts) for side, amounts in (("requests", requests), ("limits", limits)) if amounts
    }
    return {"name": name, "image": STRESS_IMAGE, "resources": resources, **container_fields(does)}


def pod(name: str, **options: Unpack[PodOptions]) -> Json:
    """A stress pod, labelled `app=NAME`. With nothing to do it waits."""
    template = _template(name, options)
    return manifest("v1", "Pod", name, labels=template["metadata"]["labels"], spec=template["spec"])


def deployment(name: str, *, replicas: int = 1, **options: Unpack[PodOptions]) -> Json:
    """Of stress pods labelled `app=NAME`."""
    return _replicated("Deployment", name, replicas, options)


def replica_set(name: str, *, replicas: int = 1, **options: Unpack[PodOptions]) -> Json:
    """Of stress pods labelled `app=NAME`."""
    return _replicated("ReplicaSet", name, replicas, options)


def budget(
    over: Json,
    *,
    min_available: int | str | None = None,
    max_unavailable: int | str | None = None,
    name: str | None = None,
    spec: Json | None = None,
) -> Json:
    """A PodDisruptionBudget over a workload's pods, or over the pods labelled like the given one."""
    selector = {"matchLabels": labels_of(over)} if over["kind"] == "Pod" else dig(over, "spec", "selector")
    limits = {"minAvailable": min_available, "maxUnavailable": max_unavailable}
    whole = merged(merged({"selector": selector}, limits), spec or {})
    return manifest("policy/v1", "PodDisruptionBudget", name or name_of(over), spec=whole)


def quota(name: str, hard: Quantities, *, spec: Json | None = None) -> Json:
    """A ResourceQuota."""
    return manifest("v1", "ResourceQuota", name, spec={"hard": _texts(hard), **(spec or {})})


def limit_range(
    name: str,
    *,
    per: str = "Container",
    default_request: Quantities | None = None,
    default_limit: Quantities | None = None,
    minimum: Quantities | None = None,
    maximum: Quantities | None = None,
    max_ratio: Quantities | None = None,
) -> Json:
    """A LimitRange with one entry."""
    fields = {
        "defaultRequest": default_request,
        "default": default_limit,
        "min": minimum,
        "max": maximum,
        "maxLimitRequestRatio": max_ratio,
    }
    entry = {"type": per, **{key: _texts(amounts) for key, amounts in fields.items() if amounts}}
    return manifest("v1", "LimitRange", name, spec={"limits": [entry]})


def manifest(
    api_version: str, kind: str, name: str, *, labels: Mapping[str, str] | None = None, **fields: object
) -> Json:
    """Any other object."""
    metadata: Json = {"name": name, **({"labels": dict(labels)} if labels else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def _replicated(kind: str, name: str, replicas: int, options: PodOptions) -> Json:
    template = _template(name, options)
    selector = {"matchLabels": dict(template["metadata"]["labels"])}
    return manifest(
        "apps/v1", kind, name, spec={"replicas": replicas, "selector": selector, "template": template}
    )


def _template(name: str, options: PodOptions) -> Json:
    if unknown := options.keys() - PodOptions.__optional_keys__:
        known = ", ".join(sorted(PodOptions.__optional_keys__))
        raise TypeError(f"unknown pod option {min(unknown)!r}; the options are {known}")
    slots = {SLOT: options["slots"]} if options.get("slots") else {}
    main = container(
        "main",
        requests={**(options.get("requests") or {}), **slots},
        limits={**(options.get("limits") or {}), **slots},
        does=options.get("does", ()),
    )
    optional = {
        "priorityClassName": _class_name(options.get("priority")),
        "affinity": _confined_to(options.get("on")),
        "terminationGracePeriodSeconds": options.get("grace"),
        "schedulerName": PARKING_SCHEDULER if options.get("parked") else None,
    }
    spec = merged({"containers": [main], "automountServiceAccountToken": False}, optional)
    labels = {"app": name, **options.get("labels", {})}
    return {"metadata": {"labels": labels}, "spec": merged(spec, options.get("spec", {}))}


def _class_name(priority: int | str | Json | None) -> str | None:
    if isinstance(priority, int):
        return f"{CLASS_OF_VALUE}{priority}"
    return name_of(priority) if isinstance(priority, dict) else priority


def _confined_to(nodes: Json | Sequence[Json] | None) -> Json | None:
    """An affinity and not `nodeName`, so that the scheduler still decides."""
    if nodes is None:
        return None
    hosts = [
        labels_of(node).get(HOSTNAME, name_of(node))
        for node in ([nodes] if isinstance(nodes, dict) else nodes)
    ]
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": hosts}]}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}


def _texts(amounts: Quantities) -> dict[str, str]:
    return {resource: str(amount) for resource, amount in amounts.items()}
