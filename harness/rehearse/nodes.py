"""The nodes of a rehearsal: those in the input, or pools such as --nodes describes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from harness.errors import HarnessError
from harness.kube.nodes import ZONE as ZONE
from harness.kube.nodes import own_taints, taints_of
from harness.kube.objects import Json, dig, labels_of
from harness.kube.quantity import parse_quantity
from harness.providers.sim.nodes import simulated_node
from harness.rehearse.findings import Report
from harness.rehearse.inputs.manifest import Manifest
from harness.wording import counted, listed

MAX_NODES = 2000
_REGION = "topology.kubernetes.io/region"
_ZONES = "abc"
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
DISK = {"ephemeral-storage": "100Gi"}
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
    pool = Pool(int(count), dict(DISK))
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
    elif key in ("cpu", "memory", "pods", *DISK) or "/" in key or key.startswith("hugepages-"):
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
    taints = taints_of(manifest.body)
    kept = own_taints(manifest.body)
    allocatable = {resource: str(amount) for resource, amount in stated.items()}
    node = simulated_node(manifest.ref.name, allocatable, labels=labels_of(manifest.body), taints=kept)
    if manifest.spec.get("unschedulable") or len(kept) < len(taints):
        node["spec"]["unschedulable"] = True
        report.assume(f"{manifest.ref} is cordoned, not Ready or under pressure, so it takes no new pods.")
    return node


def as_registered(node: Json) -> Json:
    """With the beta labels that a kubelet sets. Without them the node controller patches each node."""
    labels = labels_of(node)
    beta = {f"beta.{key}": labels[key] for key in ("kubernetes.io/os", "kubernetes.io/arch")}
    return node | {"metadata": node["metadata"] | {"labels": labels | beta}}


def describe(nodes: Sequence[Json]) -> str:
    sizes = Counter("cpu {cpu}, memory {memory}".format_map(node["status"]["allocatable"]) for node in nodes)
    return listed((f"{counted(count, 'node')} ({size})" for size, count in sizes.items()), most=4)
