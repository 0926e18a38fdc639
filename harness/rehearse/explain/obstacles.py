"""What keeps a pod off a node."""

from collections.abc import Iterable
from typing import NamedTuple

from harness.kube import placement
from harness.kube.nodes import CORDON_TAINT
from harness.kube.objects import Json, condition_of, dig, labels_of, name_of, namespace_of
from harness.kube.pods import node_of
from harness.kube.quantity import Amounts, parse_amounts
from harness.kube.selectors import requirement_holds
from harness.rehearse.explain.words import (
    requirement_wording,
    requirements_wording,
    selector_terms,
    selector_wording,
)
from harness.rehearse.findings import Ref
from harness.rehearse.simulation.view import View
from harness.rehearse.wording import listed


class Obstacle(NamedTuple):
    """`fact` follows a list of nodes, as in `On worker-1 and worker-2: cordoned`."""

    fact: str
    mend: str
    unselected: int = 0  # how many of the pod's selection terms the node fails

    @property
    def distance(self) -> tuple[int, bool]:
        """Sorts first the obstacles whose mend is the most to the point."""
        return self.unselected, self == CORDONED


CORDONED = Obstacle("cordoned", "add a node like the cordoned one before draining it")


def shortfall(view: View, pod: Json, node: Json) -> Amounts:
    """How much of each resource the node lacks for the pod."""
    allocatable, requested = parse_amounts(node["status"]["allocatable"]), view.requested_on(name_of(node))
    counted_already = node_of(pod) == name_of(node)
    lacking = {
        resource: requested.get(resource, 0)
        + (0 if counted_already else amount)
        - allocatable.get(resource, 0)
        for resource, amount in view.requests(pod).items()
        if amount
    }
    return {resource: amount for resource, amount in lacking.items() if amount > 0}  # type: ignore[misc]


def plainly_fits(view: View, pod: Json) -> bool:
    """Whether some node has room for a pod that asks nothing of its neighbours or of storage."""
    spec = pod["spec"]
    if (
        placement.hard_spreads(spec)
        or any(placement.pod_terms(spec, sense) for sense in ("podAffinity", "podAntiAffinity"))
        or any(
            "ephemeral" in volume or "persistentVolumeClaim" in volume for volume in spec.get("volumes") or ()
        )
        or "anti-affinity" in condition_of(pod, "PodScheduled").get("message", "")
    ):
        return False
    obstacles = Obstacles(view, pod)
    return any(not (obstacles.on(node) or shortfall(view, pod, node)) for node in view.all("Node"))


class Obstacles:
    """All that bars one pod from a node, but for lack of room."""

    def __init__(self, view: View, pod: Json) -> None:
        self._view = view
        self._pod = pod
        self._spec = pod["spec"]
        self._namespace = namespace_of(pod) or ""
        self._apart = [
            (term, self._domains(term)) for term in placement.pod_terms(self._spec, "podAntiAffinity")
        ]
        self._beside = [
            (term, self._domains(term)) for term in placement.pod_terms(self._spec, "podAffinity")
        ]
        self._spreads = [(each, self._spread(each)) for each in placement.hard_spreads(self._spec)]

    def on(self, node: Json) -> Obstacle | None:
        return self.by_nature(node) or self._cordon(node) or self._by_neighbours(node)

    def by_nature(self, node: Json) -> Obstacle | None:
        """What no change among the pods would cure."""
        if not placement.selects_node(self._spec, node):
            unmet = self._unmet_selection(node)
            needs = listed(unmet)
            return Obstacle(
                f"no {needs}, which the pod selects",
                f"add a node with {needs}, or select otherwise",
                len(unmet),
            )
        for taint in placement.barring_taints(self._spec, node):
            if taint["key"] != CORDON_TAINT["key"]:
                text = "=".join(filter(None, [taint["key"], taint.get("value")])) + f":{taint['effect']}"
                return Obstacle(
                    f"tainted {text}, which the pod does not tolerate", f"add a toleration for {text}"
                )
        for name in placement.claim_names(self._spec):
            claim = self._view.get(Ref(self._namespace, "PersistentVolumeClaim", name))
            volume = self._view.get(Ref("", "PersistentVolume", dig(claim, "spec", "volumeName") or ""))
            terms = dig(volume, "spec", "nodeAffinity", "required", "nodeSelectorTerms") or []
            if not placement.matches_any(terms, node):
                where = requirements_wording(terms[0].get("matchExpressions") or terms[0]["matchFields"])
                fact = f"out of reach of PersistentVolumeClaim {name}, whose volume needs {where}"
                return Obstacle(fact, f"keep a spare node with {where}")
        return None

    def _cordon(self, node: Json) -> Obstacle | None:
        barred = dig(node, "spec", "unschedulable") and not placement.tolerates(self._spec, CORDON_TAINT)
        return CORDONED if barred and not node_of(self._pod) else None

    def _unmet_selection(self, node: Json) -> list[str]:
        labels = labels_of(node) | {"metadata.name": name_of(node)}
        needs = selector_terms({"matchLabels": self._spec.get("nodeSelector")})
        if not placement.matches_any(terms := placement.node_terms(self._spec), node):
            needs += [*terms[0].get("matchExpressions", ()), *terms[0].get("matchFields", ())]
        unmet = [
            f"label {requirement_wording(each)}" for each in needs if not requirement_holds(each, labels)
        ]
        return unmet or ["match for its node affinity"]

    def _by_neighbours(self, node: Json) -> Obstacle | None:
        labels, ports = labels_of(node), placement.host_ports(self._spec)
        for other in self._view.pods_on[name_of(node)].values():
            if other is self._pod:
                continue
            if ports and (taken := ports & placement.host_ports(other["spec"])):
                return Obstacle(
                    f"host port {min(taken)[1]} is taken by {self._who([other])}",
                    "add a node, or drop the hostPort",
                )
            for term in placement.pod_terms(other["spec"], "podAntiAffinity"):
                if not self._apart and placement.pod_term_selects(term, other, self._pod):
                    return Obstacle(
                        f"barred by the required pod anti-affinity of {self._who([other])}", "add a node"
                    )
        for term, domains in self._apart:
            if rivals := domains.get(labels.get(term["topologyKey"])):
                key = term["topologyKey"]
                fact = f"barred by its required pod anti-affinity to {self._who(rivals)}, by {key}"
                return Obstacle(
                    fact, f"add a node with a new {key} for each pod, or make the anti-affinity preferred"
                )
        for term, domains in self._beside:
            first_of_its_kind = not domains and placement.pod_term_selects(term, self._pod, self._pod)
            if labels.get(term["topologyKey"]) not in domains and not first_of_its_kind:
                wanted = selector_wording(term.get("labelSelector"))
                fact = (
                    f"no pod with {wanted} in the same {term['topologyKey']}, "
                    "as its required pod affinity demands"
                )
                return Obstacle(
                    fact, f"run a pod with {wanted} where there is room, or make the affinity preferred"
                )
        for constraint, counts in self._spreads:
            key, skew = constraint["topologyKey"], constraint["maxSkew"]
            mend = "set whenUnsatisfiable: ScheduleAnyway"
            if key not in labels:
                return Obstacle(
                    f"no label {key}, which its topology spread needs",
                    f"label the nodes with {key}, or {mend}",
                )
            fewest = min(counts.values()) if len(counts) >= constraint.get("minDomains", 1) else 0
            if counts.get(labels[key], 0) + 1 - fewest > skew:
                emptiest = (
                    listed(domain for domain, count in counts.items() if count == fewest)
                    or "a missing domain"
                )
                fact = (
                    f"over the maxSkew of {skew} of its topology spread by {key}, "
                    f"since {emptiest} has {fewest}"
                )
                return Obstacle(fact, f"make room in {emptiest}, or {mend}")
        return None

    def _domains(self, term: Json) -> dict[str | None, list[Json]]:
        """The bound pods that a term selects, by their node's value of its topology key."""
        domains: dict[str | None, list[Json]] = {}
        for node in self._view.all("Node"):
            if domain := labels_of(node).get(term["topologyKey"]):
                for other in self._view.pods_on[name_of(node)].values():
                    if placement.pod_term_selects(term, self._pod, other):
                        domains.setdefault(domain, []).append(other)
        return domains

    def _spread(self, constraint: Json) -> dict[str, int]:
        domains = self._domains(constraint)
        honours_taints = constraint.get("nodeTaintsPolicy") == "Honor"
        return {
            domain: len(domains.get(domain, ()))
            for node in self._view.all("Node")
            if (domain := labels_of(node).get(constraint["topologyKey"]))
            and placement.selects_node(self._spec, node)
            and not (honours_taints and placement.barring_taints(self._spec, node))
        }

    def _who(self, pods: Iterable[Json]) -> str:
        return listed(sorted(Ref.of(self._view.workload(pod)).seen_from(self._namespace) for pod in pods))
