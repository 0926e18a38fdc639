"""The scheduler's filters that look at other pods: as typed failures, and as `preemption`'s arithmetic."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from datetime import datetime
from functools import cached_property

from harness.kube.objects import Json, dig, is_terminating, labels_of, name_of, namespace_of, uid_of
from harness.kube.placement import hard_spreads, in_group, pod_terms, uses_volumes
from harness.kube.pods import effective_resources, held_spec, is_finished, node_of, priority_of, sidecars_of
from harness.kube.quantity import parse_amounts
from harness.kube.selectors import selects
from harness.model.names import path_of
from harness.model.node_filters import Filter, FilterFailure, accepts, barring_taints, selects_node
from harness.model.preemption import Site
from harness.model.reprieve import Amounts, Resident
from harness.model.versions import DEFAULT, Rule, Version, holds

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
        amounts = effective_resources(held_spec(self.body))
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
    def repels(self) -> list[Json]:
        return pod_terms(self.body["spec"], "podAntiAffinity")


Placed = Sequence[tuple[Json, Pod]]  # each bound pod, after its node


class Demand:
    """What one waiting pod needs of a node, given the cluster around that node."""

    def __init__(self, pod: Pod, nodes: Sequence[Json], placed: Placed, version: Version = DEFAULT) -> None:
        spec = pod.body["spec"]
        self.pod = pod
        self.resources = list(pod.requests)
        self._version = version
        self._ports = host_ports(spec, version)
        self._seeks = pod_terms(spec, "podAffinity")
        self._spreads = [Spread(rule, pod, nodes, placed, version) for rule in hard_spreads(spec)]
        # By topology key and value: the pods that anti-affinity keeps this one from, with their nodes.
        self._rivals: defaultdict[tuple[str, str | None], list[tuple[str, Pod]]] = defaultdict(list)
        for where, other in placed:
            for key in self._clashes(other):
                self._rivals[key, labels_of(where).get(key)].append((name_of(where), other))
        self._company = {name_of(where): where for where, other in placed if self._is_sought(other)}
        self.is_topological = bool(self._seeks or self._spreads or pod.repels or self._rivals)

    def unmodelled(self, node: Json) -> str | None:
        """A part of the pod that bears on scheduling, and that a history does not hold enough to judge."""
        spec = self.pod.body["spec"]
        if spec.get("schedulerName", "default-scheduler") != "default-scheduler":
            return f"the scheduler {spec['schedulerName']}"
        if spec.get("resourceClaims"):
            return "resource claims"
        if holds(Rule.EXTENDED_RESOURCES_FROM_DEVICES, self._version):
            for name in self.resources:
                if "/" in name and not parse_amounts(dig(node, "status", "allocatable")).get(name):
                    return f"{name}, which a DeviceClass may supply"
        if in_group(spec):
            return "a pod group"
        if uses_volumes(spec):
            return "persistent volumes"
        if any(term.get("namespaceSelector") for term in (*self._seeks, *self.pod.repels)):
            return "a namespace selector"
        return None

    def competes_with(self, other: Pod) -> bool:
        wants_the_same = any(resource in other.requests for resource in self.resources[1:])
        return wants_the_same or bool(self._port_taken_by(other)) or any(self._clashes(other))

    def failures(self, node: Json, pods: Sequence[Pod]) -> Iterator[FilterFailure]:
        """How the pods around keep this one off the node, resources aside. `pods` are those on the node."""
        for other in pods:
            if port := self._port_taken_by(other):
                yield FilterFailure(Filter.HOST_PORT, port, [other.body])
        for term in self.pod.repels:
            key = term["topologyKey"]
            near = self._rivals.get((key, labels_of(node)[key]), ()) if key in labels_of(node) else ()
            if shunned := [other.body for _, other in near if _term_selects(term, self.pod, other)]:
                yield FilterFailure(Filter.ANTI_AFFINITY, term, shunned)
        for _, other in self._rivals_near(node):
            for term in other.repels:
                if _term_selects(term, other, self.pod):
                    yield FilterFailure(Filter.EXISTING_ANTI_AFFINITY, term, [other.body])
        yield from (FilterFailure(Filter.AFFINITY, term) for term in self._unmet_affinity(node, pods))
        for spread in self._spreads:
            yield from spread.failures(node, pods)

    def is_open(self, node: Json) -> bool:
        """Whether the node passes the filters that removing pods from it cannot change."""
        return (
            accepts(node, self.pod.body)
            and all(spread.key in labels_of(node) for spread in self._spreads)
            and all(term["topologyKey"] in labels_of(node) for term in self._seeks)
            and all(where == name_of(node) for where, _ in self._rivals_near(node))
        )

    def site(self, node: Json, pods: Sequence[Pod], budgets: Sequence[Json]) -> Site | None:
        """The node as the preemptor finds it, or None if it lacks the company that the preemptor requires."""
        if self._unmet_affinity(node, [pod for pod in pods if pod.priority >= self.pod.priority]):
            return None  # affinity must hold with every lower pod gone
        allocatable = parse_amounts(dig(node, "status", "allocatable"))
        capacity = [
            math.ceil(allocatable.get(name, 0) * 1000) - self.pod.requests[name] for name in self.resources
        ]
        capacity += [0, *(spread.capacity(node) for spread in self._spreads)]
        residents = tuple(
            Resident(pod.uid, pod.priority, pod.started, self._takes(pod, node), self._budgets(pod, budgets))
            for pod in pods
        )
        allowances = {path_of(one): dig(one, "status", "disruptionsAllowed") or 0 for one in budgets}
        return Site(name_of(node), tuple(capacity), residents, allowances)

    def _takes(self, other: Pod, node: Json) -> Amounts:
        clashes = bool(self._port_taken_by(other)) or any(
            key in labels_of(node) for key in self._clashes(other)
        )
        return (
            *(other.requests.get(name, 0) for name in self.resources),
            int(clashes),
            *(int(spread.counts(other)) for spread in self._spreads),
        )

    def _budgets(self, other: Pod, budgets: Sequence[Json]) -> frozenset[str]:
        is_seen = labels_of(other.body) or holds(Rule.EMPTY_BUDGET_SELECTOR, self._version)
        if other.priority >= self.pod.priority or not is_seen:
            return frozenset()
        return frozenset(path_of(one) for one in budgets if covers(one, other.body))

    def _port_taken_by(self, other: Pod) -> Json | None:
        taken = host_ports(other.body["spec"], self._version) if self._ports else ()
        return conflicting_port(self._ports, taken)

    def _clashes(self, other: Pod) -> Iterator[str]:
        """The topology keys by which anti-affinity, in either direction, keeps the two pods apart."""
        for owner, target in ((self.pod, other), (other, self.pod)):
            yield from (term["topologyKey"] for term in owner.repels if _term_selects(term, owner, target))

    def _rivals_near(self, node: Json) -> Iterator[tuple[str, Pod]]:
        return (rival for domain in labels_of(node).items() for rival in self._rivals.get(domain, ()))

    def _unmet_affinity(self, node: Json, pods: Sequence[Pod]) -> list[Json]:
        """Only a pod that meets every term counts. The first pod of a group may count on itself."""
        company = [where for name, where in self._company.items() if name != name_of(node)]
        if any(map(self._is_sought, pods)) or (not company and self._is_sought(self.pod)):
            company.append(node)
        return [
            term
            for term in self._seeks
            if not any(_together(node, one, term["topologyKey"]) for one in company)
        ]

    def _is_sought(self, other: Pod) -> bool:
        return bool(self._seeks) and all(_term_selects(term, self.pod, other) for term in self._seeks)


class Spread:
    """One hard topology spread constraint of a pod, with the matching pods counted once."""

    def __init__(
        self, rule: Json, pod: Pod, nodes: Sequence[Json], placed: Placed, version: Version = DEFAULT
    ) -> None:
        own, self._selector = labels_of(pod.body), rule.get("labelSelector")
        self._alike = {key: own[key] for key in rule.get("matchLabelKeys") or () if key in own}
        if not (self._selector or self._alike or holds(Rule.EMPTY_SPREAD_SELECTOR, version)):
            self._selector = None
        self.key: str = rule["topologyKey"]
        self._rule = rule
        self._pod = pod
        self._domains = {name_of(node): labels_of(node)[self.key] for node in nodes if self._is_over(node)}
        self._by_node = Counter(name_of(where) for where, other in placed if self.counts(other))
        self.by_domain: Counter[str] = Counter()
        for name, domain in self._domains.items():
            self.by_domain[domain] += self._by_node[name]
        self._lacks_domains = len(self.by_domain) < rule.get("minDomains", 1)

    def counts(self, other: Pod) -> bool:
        labels = labels_of(other.body)
        return (
            namespace_of(other.body) == namespace_of(self._pod.body)
            and not is_terminating(other.body)
            and selects(self._selector, labels)
            and self._alike.items() <= labels.items()
        )

    def capacity(self, node: Json) -> int:
        """How many matching pods may stay on the node before the skew is too great."""
        counts = self.by_domain.copy()
        if name_of(node) in self._domains:
            counts[self._domains[name_of(node)]] -= self._by_node[name_of(node)]
        nearby = counts.pop(labels_of(node)[self.key], 0)
        fewest = 0 if self._lacks_domains else min(counts.values(), default=_BOUNDLESS)
        return int(self._rule["maxSkew"]) + fewest - nearby - self.counts(self._pod)

    def failures(self, node: Json, pods: Sequence[Pod]) -> Iterator[FilterFailure]:
        if self.key not in labels_of(node):
            yield FilterFailure(Filter.TOPOLOGY_LABEL, self._rule)
        elif sum(map(self.counts, pods)) > self.capacity(node):
            fewest = 0 if self._lacks_domains else min(self.by_domain.values())
            emptiest = [domain for domain, count in self.by_domain.items() if count == fewest]
            yield FilterFailure(Filter.MAX_SKEW, self._rule, emptiest=emptiest, fewest=fewest)

    def _is_over(self, node: Json) -> bool:
        spec = self._pod.body["spec"]
        return (
            all(one["topologyKey"] in labels_of(node) for one in hard_spreads(spec))
            and (self._rule.get("nodeAffinityPolicy") == "Ignore" or selects_node(spec, node))
            and not (self._rule.get("nodeTaintsPolicy") == "Honor" and barring_taints(spec, node))
        )


def covers(budget: Json, pod: Json) -> bool:
    """Whether evicting the pod would spend the budget's allowance."""
    return (
        namespace_of(budget) == namespace_of(pod)
        and selects(budget["spec"].get("selector"), labels_of(pod))
        and name_of(pod) not in (dig(budget, "status", "disruptedPods") or ())
    )


def advises_scheduler(budget: Json, version: Version) -> bool:
    """Unlike the Eviction API, the scheduler long read an empty selector as selecting nothing."""
    return holds(Rule.EMPTY_BUDGET_SELECTOR, version) or any((budget["spec"].get("selector") or {}).values())


def _together(one: Json, other: Json, key: str) -> bool:
    return key in labels_of(one) and labels_of(one)[key] == labels_of(other).get(key)


def _term_selects(term: Json, holder: Pod, other: Pod) -> bool:
    """Whether a term of one pod is about another. A namespace selector is taken to match every namespace."""
    namespaces = term.get("namespaces") or [namespace_of(holder.body)]
    in_reach = "namespaceSelector" in term or namespace_of(other.body) in namespaces
    return in_reach and selects(term.get("labelSelector"), labels_of(other.body))


def host_ports(spec: Json, version: Version = DEFAULT) -> list[Json]:
    """The ports that the scheduler reserves for a pod, or for one made from this template."""
    sidecars = sidecars_of(spec) if holds(Rule.SIDECAR_HOST_PORTS, version) else ()
    containers = [*sidecars, *spec["containers"]]
    key = "containerPort" if spec.get("hostNetwork") else "hostPort"
    ports = (port for one in containers for port in one.get("ports") or () if port.get(key))
    return [{"protocol": "TCP", **port, "hostPort": port[key]} for port in ports]


def conflicting_port(wanted: Sequence[Json], taken: Sequence[Json]) -> Json | None:
    def same(first: Json, second: Json) -> bool:
        addresses = {port.get("hostIP") or "0.0.0.0" for port in (first, second)}
        return all(first[key] == second[key] for key in ("hostPort", "protocol")) and (
            len(addresses) == 1 or "0.0.0.0" in addresses
        )

    return next((port for port in wanted if any(same(port, other) for other in taken)), None)
