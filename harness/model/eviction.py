"""The order in which a kubelet under pressure evicts pods."""

from typing import NamedTuple

from harness.kube.objects import Json, annotations_of
from harness.kube.pods import allocated_spec, effective_resources, priority_of

_CRITICAL_PRIORITY = 2_000_000_000

# The resource that an eviction names, and the request that usage is held against. For inodes the kubelet
# really does subtract a count from a request in bytes.
_REQUESTS = {
    "memory": "memory",
    "ephemeral-storage": "ephemeral-storage",
    "inodes": "ephemeral-storage",
    "pids": "",
}
RESOURCES = tuple(_REQUESTS)

Rank = tuple[int, ...]


class Candidate(NamedTuple):
    priority: int
    request: int
    usage: int | None  # None while the kubelet has no figures for the pod


def candidate(pod: Json, resource: str, usage: int | None) -> Candidate:
    spec = allocated_spec(pod)
    requests = effective_resources(spec | {"overhead": None})
    request = requests.get(_REQUESTS[resource], 0)
    if request:  # overhead alone does not count as a request
        request = effective_resources(spec)[_REQUESTS[resource]]
    return Candidate(priority_of(pod), int(request), usage)


def rank(resource: str, pod: Candidate) -> Rank:
    """The least goes first. The class of service plays no part."""
    if resource == "pids":
        return (pod.priority, 0, 0) if pod.usage is None else (pod.priority, 1, -pod.usage)
    if pod.usage is None:
        return 0, 0, pod.priority, 0
    return 1, not is_over_request(resource, pod), pod.priority, pod.request - pod.usage


def is_over_request(resource: str, pod: Candidate) -> bool:
    return (pod.usage or 0) > (0 if resource == "inodes" else pod.request)


def is_exempt(pod: Json) -> bool:
    """Critical, static and mirror pods are never evicted."""
    annotations = annotations_of(pod)
    return (
        priority_of(pod) >= _CRITICAL_PRIORITY
        or "kubernetes.io/config.mirror" in annotations
        or annotations.get("kubernetes.io/config.source", "api") != "api"
    )
