"""What the cluster's nodes offer, and to which jobs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from harness.kube.objects import Json, condition_of, dig, labels_of, name_of
from harness.kube.pods import effective_resources, is_finished, node_of
from harness.kube.quantity import parse_amounts
from harness.kube.selectors import requirement_holds
from harness.subjects.armada.scheduler.intake import resources_from
from harness.subjects.armada.scheduler.model import Node, Resources

_LEAST_CHARGE = Resources(millicpu=1000, memory=200 * 2**20)  # for a node's other pods, however few
_PASSING_TAINT = "node.kubernetes.io/"  # cordons, pressure and outages


def pool_of(nodes: Iterable[Json], foreign_pods: Iterable[Json]) -> list[Node]:
    charges: dict[str, Resources] = defaultdict(Resources)
    for pod in foreign_pods:
        if (home := node_of(pod)) and not is_finished(pod):
            charges[home] += resources_from(effective_resources(pod["spec"]))
    return [_node(node, charges[name_of(node)].at_least(_LEAST_CHARGE)) for node in nodes]


def _node(node: Json, charge: Resources) -> Node:
    allocatable = resources_from(parse_amounts(dig(node, "status", "allocatable")))
    troubled = any(taint["key"].startswith(_PASSING_TAINT) for taint in _taints(node))
    closed = (
        troubled or node["spec"].get("unschedulable") or condition_of(node, "Ready").get("status") != "True"
    )
    return Node(name_of(node), (allocatable - charge).at_least(Resources()), labels_of(node), bool(closed))


def admits(node: Json, spec: Json) -> bool:
    """Whether selector, affinity and lasting taints let a pod onto the node."""
    required = dig(spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    return (
        spec.get("nodeSelector", {}).items() <= labels_of(node).items()
        and spec.get("nodeName", "") in ("", name_of(node))
        and (required is None or any(_matches(term, node) for term in required.get("nodeSelectorTerms", ())))
        and all(
            taint["key"].startswith(_PASSING_TAINT)
            or any(_tolerates(one, taint) for one in spec["tolerations"])
            for taint in _taints(node)
        )
    )


def _taints(node: Json) -> Iterator[Json]:
    return (taint for taint in node["spec"].get("taints") or () if taint["effect"] != "PreferNoSchedule")


def _matches(term: Json, node: Json) -> bool:
    fields = {"metadata.name": name_of(node)}
    verdicts = [
        *(requirement_holds(rule, labels_of(node)) for rule in term.get("matchExpressions", ())),
        *(requirement_holds(rule, fields) for rule in term.get("matchFields", ())),
    ]
    return bool(verdicts) and all(verdicts)


def _tolerates(toleration: Json, taint: Json) -> bool:
    return (
        toleration.get("effect", "") in ("", taint["effect"])
        and toleration.get("key", "") in ("", taint["key"])
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
    )
