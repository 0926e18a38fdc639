"""What the cluster's nodes offer, and to which jobs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from harness.kube.nodes import mirrors_a_condition, taints_of
from harness.kube.objects import Json, dig, has_condition, labels_of, name_of
from harness.kube.pods import effective_resources, is_finished, node_of
from harness.kube.quantity import parse_amounts
from harness.model.node_filters import accepts
from harness.subjects.armada.scheduler.intake import resources_from
from harness.subjects.armada.scheduler.model import Node, Resources

_LEAST_CHARGE = Resources(millicpu=1000, memory=200 * 2**20)  # for a node's other pods, however few


def pool_of(nodes: Iterable[Json], foreign_pods: Iterable[Json]) -> list[Node]:
    charges: dict[str, Resources] = defaultdict(Resources)
    for pod in foreign_pods:
        if (home := node_of(pod)) and not is_finished(pod):
            charges[home] += resources_from(effective_resources(pod["spec"]))
    return [_node(node, charges[name_of(node)].at_least(_LEAST_CHARGE)) for node in nodes]


def _node(node: Json, charge: Resources) -> Node:
    allocatable = resources_from(parse_amounts(dig(node, "status", "allocatable")))
    troubled = any(mirrors_a_condition(taint) for taint in _taints(node))
    closed = troubled or node["spec"].get("unschedulable") or not has_condition(node, "Ready")
    return Node(name_of(node), (allocatable - charge).at_least(Resources()), labels_of(node), bool(closed))


def admits(node: Json, spec: Json) -> bool:
    """Whether selector, affinity and lasting taints let a pod onto the node."""
    lasting = [taint for taint in _taints(node) if not mirrors_a_condition(taint)]
    at_its_best = node | {"spec": {"taints": lasting}}
    return spec.get("nodeName", "") in ("", name_of(node)) and accepts(at_its_best, {"spec": spec})


def _taints(node: Json) -> Iterator[Json]:
    return (taint for taint in taints_of(node) if taint["effect"] != "PreferNoSchedule")
