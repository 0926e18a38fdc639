"""Which submissions are refused, in Armada's order and with its texts."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import grpc

from harness.errors import HarnessError
from harness.kube.objects import Json, dig
from harness.kube.pods import containers_of, effective_resources
from harness.kube.quantity import parse_amounts
from harness.subjects.armada.scheduler.gangs import check_gangs
from harness.subjects.armada.scheduler.refusal import RequestRefused
from harness.subjects.armada.scheduler.settings import Settings
from harness.subjects.armada.wire import spec_of

_LONGEST_JOB_SET = 1024
_LONGEST_CLIENT_ID = 100
_LARGEST_SPEC = 65535
_LEAST_MEMORY = 2**20
_LONGEST_GRACE = 300
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")


def validate(request: Any, settings: Settings) -> None:
    """Raise the first fault of a JobSubmitRequest."""
    check_gangs(request.job_request_items)
    if not request.job_set_id:
        raise RequestRefused("job set id is a required field")
    if len(request.job_set_id.encode()) >= _LONGEST_JOB_SET:
        raise RequestRefused(f"job set id must be less than max character length {_LONGEST_JOB_SET}")
    for item in request.job_request_items:
        try:
            fault = next(_faults(item, settings), None)
        except HarnessError as malformed_quantity:
            fault = str(malformed_quantity)
        if fault:
            raise RequestRefused(fault)
        if item.ingress or item.services:
            raise RequestRefused(
                "this scheduler makes no ingresses or services", grpc.StatusCode.UNIMPLEMENTED
            )


def _faults(item: Any, settings: Settings) -> Iterator[str]:
    if not item.namespace:
        yield "namespace is a required field"
    if not item.pod_specs and not item.HasField("pod_spec"):
        yield "Job must contain at least one PodSpec"
    if item.pod_specs and item.HasField("pod_spec"):
        yield "PodSpec must be nil if PodSpecs is provided"
    if len(item.pod_specs) > 1:
        yield "Jobs with multiple pods are not supported"
    if (size := max(each.ByteSize() for each in (item.pod_spec, *item.pod_specs))) > _LARGEST_SPEC:
        yield f"pod spec of {size} bytes is greater than the maximum allowed size of {_LARGEST_SPEC}"
    yield from _spec_faults(spec_of(item), settings)
    if (length := len(item.client_id.encode())) > _LONGEST_CLIENT_ID:
        yield f"client id of length {length} is greater than max allowed length of {_LONGEST_CLIENT_ID}"


def _spec_faults(spec: Json, settings: Settings) -> Iterator[str]:
    yield from _affinity_faults(dig(spec, "affinity", "nodeAffinity") or {})
    for container in containers_of(spec):
        for fault in _resource_faults(container.get("resources", {})):
            yield f"container {container.get('name', '')} {fault}"
    for container in spec.get("initContainers", ()):
        cpu = parse_amounts(container["resources"]["requests"]).get("cpu")
        if cpu and cpu.denominator == 1:
            yield f"init container {container.get('name', '')} contains invalid cpu value {cpu}"
    if (name := spec.get("priorityClassName")) and name not in settings.classes:
        yield f"priority class {name} is not supported"
    if not 0 <= (grace := spec.get("terminationGracePeriodSeconds", 0)) <= _LONGEST_GRACE:
        yield f"terminationGracePeriodSeconds of {grace} must be between 1 and {_LONGEST_GRACE}, or 0"
    ports = Counter(port.get("containerPort") for one in containers_of(spec) for port in one.get("ports", ()))
    yield from (f"container port {port} is exposed multiple times" for port in ports if ports[port] > 1)
    if not spec.get("containers"):
        yield "pod spec has no containers"
    effective_resources(spec)  # raises on a malformed overhead, which would otherwise stop every round


def _affinity_faults(affinity: Json) -> Iterator[str]:
    if affinity.get("preferredDuringSchedulingIgnoredDuringExecution"):
        yield "PreferredDuringSchedulingIgnoredDuringExecution node affinity is not supported by Armada"
    for term in dig(affinity, "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms") or ():
        for rule in (*term.get("matchExpressions", ()), *term.get("matchFields", ())):
            operator, values = rule.get("operator"), rule.get("values", [""])
            if "key" not in rule or operator not in _OPERATORS:
                yield f"invalid node affinity: each rule needs a key and one of {', '.join(_OPERATORS)}"
            if operator in ("Gt", "Lt") and not (
                len(values[0]) < 19 and values[0].removeprefix("-").isdecimal()
            ):
                yield f"invalid node affinity: {operator} needs a whole number"


def _resource_faults(resources: Json) -> Iterator[str]:
    requests, limits = parse_amounts(resources.get("requests")), parse_amounts(resources.get("limits"))
    if not requests and not limits:
        yield "has no resources specified"
    if len(requests) != len(limits):
        yield "defines different resources for requests and limits"
    for side, amounts in (("request", requests), ("limit", limits)):
        yield from (f"defines negative resource {side} for {name}" for name in amounts if amounts[name] < 0)
    for name, request in sorted(requests.items()):
        if name not in limits:
            yield f"defines {name} for requests but not limits"
        elif limits[name] < request:
            yield f"defines {name} with limits smaller than requests"
        elif limits[name] > request:
            yield f"defines {name} with limits great than 1.00*requests"  # Armada's spelling
    if requests.get("memory", _LEAST_MEMORY) < _LEAST_MEMORY:
        yield "requests memory below server minimum of 1Mi"
