"""The nodes of a rehearsal: those in the input, those of --nodes, or a default that fits the workloads."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from harness.errors import HarnessError
from harness.kube.objects import Json, dig, labels_of
from harness.kube.pods import containers_of, effective_resources, total
from harness.kube.quantity import Amounts, format_quantity, parse_amounts, parse_quantity
from harness.providers.sim.nodes import DEFAULT_PODS, simulated_node
from harness.rehearse import placement
from harness.rehearse.findings import Report, counted, listed
from harness.rehearse.inputs.manifest import Manifest, template_of

MAX_NODES = 1000
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
_REGION = "topology.kubernetes.io/region"
_ZONES = "abc"
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_DISK = {"ephemeral-storage": "100Gi"}
_SMALLEST = {"cpu": "4", "memory": "16Gi", **_DISK}
_FEWEST = 3
_EXAMPLE = "such as 3:cpu=4,memory=16Gi"


@dataclass
class Pool:
    count: int
    allocatable: dict[str, str]
    name: str = "worker"
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[dict[str, str]] = field(default_factory=list)
    domains: Iterable[str] = ()  # topology keys under which each node is alone


def parse_pool(text: str) -> Pool:
    count, _, settings = text.partition(":")
    if not (count.isdecimal() and 1 <= int(count[:9]) <= MAX_NODES):
        raise HarnessError(f"--nodes {text}: begin with a count from 1 to {MAX_NODES}, {_EXAMPLE}")
    pool = Pool(int(count), dict(_DISK))
    try:
        for setting in filter(None, map(str.strip, settings.split(","))):
            _set(pool, setting)
        if missing := [resource for resource in ("cpu", "memory") if resource not in pool.allocatable]:
            raise HarnessError(f"give {listed(missing)}, {_EXAMPLE}")
    except HarnessError as error:
        raise HarnessError(f"--nodes {text}: {error}") from None
    return pool


def _set(pool: Pool, setting: str) -> None:
    key, _, value = setting.partition("=")
    if key == "name":
        pool.name = value
    elif key.startswith("label:"):
        pool.labels[key.removeprefix("label:")] = value
    elif key.startswith("taint:"):
        pair, _, effect = setting.removeprefix("taint:").rpartition(":")
        if effect not in _EFFECTS:
            raise HarnessError(
                f"write taint:KEY=VALUE:EFFECT, where the effect is one of {', '.join(_EFFECTS)}"
            )
        key, _, value = pair.partition("=")
        pool.taints.append({"key": key, "value": value, "effect": effect})
    elif key in ("cpu", "memory", "pods", *_DISK) or "/" in key or key.startswith("hugepages-"):
        if parse_quantity(value) < 0:
            raise HarnessError(f"{key} cannot be negative")
        pool.allocatable[key] = value
    else:
        raise HarnessError(f"{key} is not cpu, memory, pods, another resource, name, label:KEY or taint:KEY")


def nodes_of(pools: Sequence[Pool]) -> list[Json]:
    """Nodes are numbered within each pool name, and dealt out over three zones."""
    if sum(pool.count for pool in pools) > MAX_NODES:
        raise HarnessError(f"a rehearsal can have at most {MAX_NODES} nodes")
    numbers: Counter[str] = Counter()
    nodes = []
    for pool in pools:
        for index in range(pool.count):
            numbers[pool.name] += 1
            name = f"{pool.name}-{numbers[pool.name]}"
            labels = dict.fromkeys(pool.domains, name) | {_REGION: "region"}
            labels |= {ZONE: f"zone-{_ZONES[index % len(_ZONES)]}"} | pool.labels
            nodes.append(simulated_node(name, pool.allocatable, labels=labels, taints=pool.taints))
    return nodes


def node_from(manifest: Manifest, report: Report) -> Json:
    """A Node of the input as a simulated one. Taints that only mirror its conditions are left behind."""
    stated = dig(manifest.status, "allocatable") or dig(manifest.status, "capacity")
    if not (isinstance(stated, dict) and "cpu" in stated and "memory" in stated):
        raise manifest.document.error(f"{manifest.ref} needs cpu and memory in status.allocatable", "status")
    taints = placement.taints_of(manifest.body)
    kept = [taint for taint in taints if not taint["key"].startswith("node.kubernetes.io/")]
    allocatable = {resource: str(amount) for resource, amount in stated.items()}
    node = simulated_node(manifest.ref.name, allocatable, labels=labels_of(manifest.body), taints=kept)
    if manifest.spec.get("unschedulable") or len(kept) < len(taints):
        node["spec"]["unschedulable"] = True
        report.assume(f"{manifest.ref} is cordoned, not Ready or under pressure, so it takes no new pods.")
    return node


def fitting_pools(workloads: Iterable[tuple[Json, int]]) -> list[Pool]:
    """A pool for each way of selecting nodes, where any one node may be out while every workload surges."""
    groups: dict[tuple[tuple[str, str], ...], list[tuple[Json, int]]] = {(): []}
    daemons: list[Amounts] = []
    domains: set[str] = set()
    for workload, replicas in workloads:
        spec = template_of(workload)["spec"]
        terms = [*placement.pod_terms(spec, "podAffinity"), *placement.pod_terms(spec, "podAntiAffinity")]
        domains |= {term["topologyKey"] for term in [*terms, *placement.hard_spreads(spec)]}
        members = groups.setdefault(tuple(sorted(_wanted_labels(spec).items())), [])
        if workload["kind"] == "DaemonSet":
            daemons.append(demand_of(spec))
        else:
            members.append((spec, replicas))
    pools = []
    for number, (labels, members) in enumerate(sorted(groups.items())):
        pool = _fitting_pool(members, total(daemons), alone=HOSTNAME in dict(labels))
        pool.name, pool.labels, pool.domains = f"pool{number}" if number else "worker", dict(labels), domains
        pools.append(pool)
    return pools


def _fitting_pool(members: list[tuple[Json, int]], daemons: Amounts, *, alone: bool) -> Pool:
    apart = [
        replicas
        for spec, replicas in members
        if placement.pod_terms(spec, "podAntiAffinity") or placement.host_ports(spec)
    ]
    pods = sum(replicas for _, replicas in members)
    count = max(_FEWEST, math.ceil(max(apart, default=0) * 1.25), math.ceil(2 * pods / int(DEFAULT_PODS)) + 1)
    count = 1 if alone else count
    demands = [(demand_of(spec), replicas) for spec, replicas in members]
    whole = total({key: amount * replicas for key, amount in each.items()} for each, replicas in demands)
    size = parse_amounts(_SMALLEST | {"pods": DEFAULT_PODS})
    for resource in sorted(whole.keys() | daemons.keys()):
        largest = max((each.get(resource, 0) for each, _ in demands), default=0)
        needed = (
            2 * daemons.get(resource, 0) + largest + Fraction(2 * whole.get(resource, 0), max(count - 1, 1))
        )
        size.setdefault(resource, Fraction(2**30 if resource.startswith("hugepages-") else 1))
        while size[resource] < needed:
            size[resource] *= 2
    return Pool(count, {resource: format_quantity(amount, resource) for resource, amount in size.items()})


def demand_of(spec: Json) -> Amounts:
    """A template has not been defaulted, so a limit stands in for a request that is absent."""
    filled = [
        container
        | {"resources": {"requests": {**resources.get("limits", {}), **resources.get("requests", {})}}}
        for container in containers_of(spec)
        for resources in [container.get("resources", {})]
    ]
    return effective_resources(spec | {"containers": filled, "initContainers": []}) | {"pods": Fraction(1)}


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


def describe(nodes: Sequence[Json]) -> str:
    sizes = Counter("cpu {cpu}, memory {memory}".format_map(node["status"]["allocatable"]) for node in nodes)
    return listed((f"{counted(count, 'node')} ({size})" for size, count in sizes.items()), most=4)
