"""Taking back changes for which the API server would refuse a pod that it would otherwise accept."""

from harness.kube import Json
from harness.kube.pods import effective_resources
from harness.kube.quantity import parse_quantity
from harness.subjects.podscaler import log
from harness.subjects.podscaler.admission.pod import Container, Pod, Resources
from harness.subjects.podscaler.resources import CPU_LIMIT, RESOURCES, SIDES, Field, Resource


def keep_valid(pod: Pod) -> None:
    for container in pod.all_containers:
        if not container.amounts and CPU_LIMIT in container.configured and _has_huge_pages(container):
            container.amounts[CPU_LIMIT] = container.configured[CPU_LIMIT]
    if pod.spec.get("resources"):
        budget = Resources(pod.spec)
        for resource in RESOURCES:
            if not _fits(pod, budget, resource):
                log.warning(
                    "Left as configured, to fit the pod's own resources.", name=pod.name, field=resource
                )
                _restore(pod, resource)


def _has_huge_pages(container: Container) -> bool:
    """Those may only be asked for along with CPU or memory."""
    return any(name.startswith("hugepages-") for side in container.written.values() for name in side)


def _fits(pod: Pod, budget: Resources, resource: Resource) -> bool:
    """Whether the containers are within the pod-level request and limit."""
    request, limit = Field("requests", resource), Field("limits", resource)
    spec = {
        "initContainers": [_asking(container, request) for container in pod.init_containers],
        "containers": [_asking(container, request) for container in pod.containers],
    }
    needed = effective_resources(spec).get(resource, 0)
    limits = [
        parse_quantity(container.text(limit)) for container in pod.containers if limit in container.amounts
    ]
    demands = {request: needed, limit: max([needed, *limits])}
    return all(
        demands[field] <= parse_quantity(budget.text(field)) for field in demands.keys() & budget.amounts
    )


def _asking(container: Container, request: Field) -> Json:
    requests = {request.resource: container.text(request)} if request in container.amounts else {}
    return container.spec | {"resources": {"requests": requests}}


def _restore(pod: Pod, resource: Resource) -> None:
    for container in pod.all_containers:
        for field in (Field(side, resource) for side in SIDES):
            container.amounts.pop(field, None)
            if field in container.configured:
                container.amounts[field] = container.configured[field]
