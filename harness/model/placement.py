"""The scheduler's filters, reduced to the arithmetic of `rules.preemption`."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from datetime import datetime
from functools import cached_property

from harness.kube.objects import Json, dig, is_terminating, labels_of, name_of, namespace_of, uid_of
from harness.kube.placement import hard_spreads, pod_term_selects, pod_terms
from harness.kube.pods import containers_of, effective_resources, is_finished, node_of, priority_of
from harness.kube.quantity import parse_amounts
from harness.kube.selectors import selects
from harness.model.names import path_of
from harness.model.node_filters import accepts, is_wanted, tolerates_taints
from harness.model.preemption import Site
from harness.model.reprieve import Amounts, Resident

_BOUNDLESS = 1 << 62


class Pod:
    """One version of a pod, with what the scheduler reads from it worked out at most once."""

    def __init__(self, body: Json) -> None:
        self.body = body
        self.uid = uid_of(body)
        self.priority = priority_of(body)
        self.node = node_of(body)
        self.nominated: str | None = dig(body, "status", "nominatedNodeName")
        self.finished = is_finished(body)

    @cached_property
    def requests(self) -> dict[str, int]:
        """In thousandths, with the pod itself counted as one of `pods`."""
        amounts = effective_resources(self.body["spec"])
        return {"pods": 1000} | {name: math.ceil(one * 1000) for name, one in amounts.items() if one}

    @cached_property
    def started(self) -> float:
        stamp = dig(self.body, "status", "startTime")
        return datetime.fromisoformat(stamp).timestamp() if stamp else math.inf

    @cached_property
    def essence(self) -> Hashable:
        """Versions that agree in this look the same to the scheduler."""
        labels = tuple(labels_of(self.body).items())
        return self.uid, self.started, is_terminating(self.body), labels, tuple(self.requests.items())

    @cached_property
    def host_ports(self) -> list[Json]:
        ports = (port for one in containers_of(self.body["spec"]) for port in one.get("ports") or ())
        return [port for port in ports if port.get("hostPort")]

    @cached_property
    def repels(self) -> list[Json]:
        return pod_terms(self.body["spec"], "podAntiAffinity")


class Demand:
    """What one waiting pod needs of a node, given the cluster around that node."""

    def __init__(self, pod: Pod, nodes: Sequence[Json], placed: Sequence[tuple[Json, Pod]]) -> None:
        spec = pod.body["spec"]
        self.pod = pod
        self.resources = list(pod.requests)
        self._nodes = nodes
        self._seeks = pod_terms(spec, "podAffinity")
        self._spreads = hard_spreads(spec)
        self.is_topological = bool(
            self._seeks
            or self._spreads
            or pod.repels
            or any(any(self._clashes(other)) for _, other in placed)
        )
        self._placed = placed if self.is_topological else ()

    @property
    def unmodelled(self) -> str | None:
        """A part of the pod that bears on scheduling, and that a history does not hold enough to judge."""
        spec = self.pod.body["spec"]
        if spec.get("schedulerName", "default-scheduler") != "default-scheduler":
            return f"the scheduler {spec['schedulerName']}"
        if spec.get("resourceClaims"):
            return "resource claims"
        if any(one.keys() & {"persistentVolumeClaim", "ephemeral"} for one in spec.get("volumes") or ()):
            return "persistent volumes"
        if any(term.get("namespaceSelector") for term in (*self._seeks, *self.pod.repels)):
            return "a namespace selector"
        return None

    def competes_with(self, other: Pod) -> bool:
        wants_the_same = any(resource in other.requests for resource in self.resources[1:])
        return wants_the_same or _share_a_port(self.pod, other) or any(self._clashes(other))

    def is_open(self, node: Json) -> bool:
        """Whether the node passes the filters that removing pods from it cannot change."""
        keys = {rule["topologyKey"] for rule in (*self._spreads, *self._seeks)}
        return (
            accepts(node, self.pod.body)
            and keys <= labels_of(node).keys()
            and not any(
                _together(node, where, key)
                for where, other in self._elsewhere(node)
                for key in self._clashes(other)
            )
        )

    def site(self, node: Json, pods: Sequence[Pod], budgets: Sequence[Json]) -> Site | None:
        """The node as the preemptor finds it, or None if it lacks the company that the preemptor requires."""
        if self._seeks and not self._has_company(node, pods):
            return None
        allocatable = parse_amounts(dig(node, "status", "allocatable"))
        room = [
            math.ceil(allocatable.get(name, 0) * 1000) - self.pod.requests[name] for name in self.resources
        ]
        room += [0, *(self._spread_room(rule, node) for rule in self._spreads)]
        residents = tuple(
            Resident(pod.uid, pod.priority, pod.started, self._takes(pod, node), self._budgets(pod, budgets))
            for pod in pods
        )
        allowances = {path_of(one): dig(one, "status", "disruptionsAllowed") or 0 for one in budgets}
        return Site(name_of(node), tuple(room), residents, allowances)

    def _takes(self, other: Pod, node: Json) -> Amounts:
        clashes = _share_a_port(self.pod, other) or any(
            key in labels_of(node) for key in self._clashes(other)
        )
        return (
            *(other.requests.get(name, 0) for name in self.resources),
            int(clashes),
            *(int(self._counts_towards(rule, other)) for rule in self._spreads),
        )

    def _budgets(self, other: Pod, budgets: Sequence[Json]) -> frozenset[str]:
        if other.priority >= self.pod.priority or not labels_of(other.body):  # no budget sees a bare pod
            return frozenset()
        return frozenset(path_of(one) for one in budgets if covers(one, other.body))

    def _elsewhere(self, node: Json) -> Iterator[tuple[Json, Pod]]:
        return ((where, other) for where, other in self._placed if name_of(where) != name_of(node))

    def _clashes(self, other: Pod) -> Iterator[str]:
        """The topology keys by which anti-affinity, in either direction, keeps the two pods apart."""
        for owner, target in ((self.pod, other), (other, self.pod)):
            yield from (
                term["topologyKey"]
                for term in owner.repels
                if pod_term_selects(term, owner.body, target.body)
            )

    def _has_company(self, node: Json, pods: Sequence[Pod]) -> bool:
        """Affinity must hold with every lower pod gone. The first pod of a group may count on itself."""
        staying = [(node, pod) for pod in pods if pod.priority >= self.pod.priority]
        company = [where for where, other in (*staying, *self._elsewhere(node)) if self._is_sought(other)]
        if not company:
            return self._is_sought(self.pod)
        return all(
            any(_together(node, where, term["topologyKey"]) for where in company) for term in self._seeks
        )

    def _is_sought(self, other: Pod) -> bool:
        return all(pod_term_selects(term, self.pod.body, other.body) for term in self._seeks)

    def _spread_room(self, rule: Json, node: Json) -> int:
        """How many matching pods may stay on the node before the skew is too great."""
        key = rule["topologyKey"]
        eligible = {name_of(one): labels_of(one)[key] for one in self._nodes if self._spreads_over(rule, one)}
        counts = Counter(dict.fromkeys(eligible.values(), 0))
        counts.update(
            eligible[name_of(where)]
            for where, other in self._elsewhere(node)
            if name_of(where) in eligible and self._counts_towards(rule, other)
        )
        too_few_domains = len(counts) < rule.get("minDomains", 1)
        nearby = counts.pop(labels_of(node)[key], 0)
        emptiest = 0 if too_few_domains else min(counts.values(), default=_BOUNDLESS)
        return int(rule["maxSkew"]) + emptiest - nearby - self._counts_towards(rule, self.pod)

    def _spreads_over(self, rule: Json, node: Json) -> bool:
        return (
            all(one["topologyKey"] in labels_of(node) for one in self._spreads)
            and (rule.get("nodeAffinityPolicy") == "Ignore" or is_wanted(node, self.pod.body))
            and (rule.get("nodeTaintsPolicy") != "Honor" or tolerates_taints(node, self.pod.body))
        )

    def _counts_towards(self, rule: Json, other: Pod) -> bool:
        own, labels = labels_of(self.pod.body), labels_of(other.body)
        return (
            namespace_of(other.body) == namespace_of(self.pod.body)
            and not is_terminating(other.body)
            and selects(rule.get("labelSelector") or None, labels)
            and all(labels.get(key) == own[key] for key in rule.get("matchLabelKeys") or () if key in own)
        )


def covers(budget: Json, pod: Json) -> bool:
    """Whether evicting the pod would spend the budget's allowance."""
    return (
        namespace_of(budget) == namespace_of(pod)
        and selects(budget["spec"].get("selector"), labels_of(pod))
        and name_of(pod) not in (dig(budget, "status", "disruptedPods") or ())
    )


def advises_scheduler(budget: Json) -> bool:
    """Unlike the Eviction API, the scheduler reads an empty selector as selecting nothing."""
    return any((budget["spec"].get("selector") or {}).values())


def _together(one: Json, other: Json, key: str) -> bool:
    return key in labels_of(one) and labels_of(one)[key] == labels_of(other).get(key)


def _share_a_port(one: Pod, other: Pod) -> bool:
    def same(first: Json, second: Json) -> bool:
        addresses = {port.get("hostIP") or "0.0.0.0" for port in (first, second)}
        return all(first.get(key) == second.get(key) for key in ("hostPort", "protocol")) and (
            len(addresses) == 1 or "0.0.0.0" in addresses
        )

    return any(same(first, second) for first in one.host_ports for second in other.host_ports)
