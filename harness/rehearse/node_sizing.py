"""The default nodes: enough of them, large enough and labelled so that they cause no finding."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from harness.kube import placement
from harness.kube.nodes import HOSTNAME
from harness.kube.objects import Json, dig, labels_of, namespace_of
from harness.kube.pods import effective_resources, total
from harness.kube.quantity import Amounts, format_quantity, parse_amounts
from harness.kube.selectors import selects
from harness.model.limit_ranges import with_defaults
from harness.model.placement import conflicting_port, host_ports
from harness.providers.sim.nodes import DEFAULT_PODS, simulated_node
from harness.rehearse.inputs.manifest import template_labels, template_of
from harness.rehearse.nodes import DISK, Pool

_SMALLEST = {"cpu": "4", "memory": "16Gi", "pods": DEFAULT_PODS, **DISK}
_FEWEST = 3
_SURGE = 1.25


class _Member(NamedTuple):
    spec: Json
    labels: dict[str, str]
    demand: Amounts
    replicas: int


def fitting_pools(workloads: Sequence[tuple[Json, int]], limit_ranges: Sequence[Json] = ()) -> list[Pool]:
    """A pool for each way of selecting nodes, where any one node may be out while every workload surges."""
    groups: dict[tuple[tuple[str, str], ...], list[_Member]] = {(): []}
    daemons: list[Amounts] = []
    domains: set[str] = set()
    for workload, replicas in workloads:
        spec = template_of(workload)["spec"]
        demand = demand_of(spec, [one for one in limit_ranges if namespace_of(one) == namespace_of(workload)])
        terms = [*placement.pod_terms(spec, "podAffinity"), *placement.pod_terms(spec, "podAntiAffinity")]
        domains |= {term["topologyKey"] for term in [*terms, *placement.hard_spreads(spec)]}
        members = groups.setdefault(tuple(sorted(_wanted_labels(spec).items())), [])
        if workload["kind"] == "DaemonSet":
            daemons.append(demand)
        else:
            members.append(_Member(spec, template_labels(workload), demand, replicas))
    pools = []
    for number, (labels, members) in enumerate(sorted(groups.items())):
        count = 1 if HOSTNAME in dict(labels) else _count(members)
        name = f"pool{number}" if number else "worker"
        pools.append(Pool(count, _size(members, total(daemons), count), name, dict(labels), domains=domains))
    return pools


def demand_of(spec: Json, limit_ranges: Sequence[Json] = ()) -> Amounts:
    """At least what a pod of this template will request. A pod-level limit may stand in for a request."""
    pod, _ = with_defaults({"spec": spec}, limit_ranges)
    whole_pod = parse_amounts(dig(spec, "resources", "limits")) | parse_amounts(
        dig(spec, "resources", "requests")
    )
    return effective_resources(pod["spec"]) | whole_pod | {"pods": Fraction(1)}


def _count(members: Sequence[_Member]) -> int:
    def clash(one: _Member, other: _Member) -> bool:
        terms = placement.pod_terms(one.spec, "podAntiAffinity")
        shuns = any(selects(term.get("labelSelector"), other.labels) for term in terms)
        return shuns or bool(conflicting_port(host_ports(one.spec), host_ports(other.spec)))

    loners = (m for m in members if placement.pod_terms(m.spec, "podAntiAffinity") or host_ports(m.spec))
    crowds = (sum(other.replicas for other in members if other is one or clash(one, other)) for one in loners)
    pods = sum(member.replicas for member in members)
    return max(
        _FEWEST, math.ceil(max(crowds, default=0) * _SURGE), math.ceil(2 * pods / int(DEFAULT_PODS)) + 1
    )


def _size(members: Sequence[_Member], daemons: Amounts, count: int) -> dict[str, str]:
    whole = total({key: amount * each.replicas for key, amount in each.demand.items()} for each in members)
    size = parse_amounts(_SMALLEST)
    for resource in sorted(whole.keys() | daemons.keys()):
        largest = max((member.demand.get(resource, 0) for member in members), default=0)
        share = Fraction(2 * whole.get(resource, 0), max(count - 1, 1))
        size.setdefault(resource, Fraction(2**30 if resource.startswith("hugepages-") else 1))
        while size[resource] < 2 * daemons.get(resource, 0) + largest + share:
            size[resource] *= 2
    return {resource: format_quantity(amount, resource) for resource, amount in size.items()}


def _wanted_labels(spec: Json) -> dict[str, str]:
    labels = {}
    for term in placement.node_terms(spec)[:1]:
        for each in term.get("matchExpressions") or ():
            if each["operator"] == "In":
                labels[each["key"]] = each["values"][0]
            elif each["operator"] == "Exists":
                labels[each["key"]] = "true"
    labels |= spec.get("nodeSelector") or {}
    usual = labels_of(simulated_node("", {}))
    return {key: value for key, value in labels.items() if usual.get(key) != value}
