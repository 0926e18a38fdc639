"""Where the scheduler would put each pod of the starting state, worked out by its own scores and the seed.

This says only where pods are. It decides no finding.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile

from harness.kube.nodes import HOSTNAME, taints_of
from harness.kube.objects import dig, labels_of
from harness.kube.placement import REQUIRED, claim_names, uses_volumes
from harness.kube.selectors import selects
from harness.model.node_filters import barring_taints, selects_node, tolerates
from harness.model.versions import Rule, holds
from harness.rehearse.reach.fleet import PREFERRED, Fleet, Sense, Tie, Workload
from harness.rehearse.simulation.chance import draw
from harness.rehearse.simulation.loading import waves
from harness.rehearse.simulation.queueing import ease_of
from harness.rehearse.simulation.scheduler_config import WEIGHTS

_NEWEST_KNOWN = (1, 36)  # whose scores these are

_Group = tuple[int, int, tuple[str | None, ...]]  # raw scores for node affinity and for taints; domains


def family(workload: Workload, index: int) -> str:
    """What `chance.family_of` gives for one of its pods."""
    name = f"{workload.ref.namespace}/{workload.ref.name}"
    if workload.kind == "StatefulSet":
        return f"{name}-{index + (dig(workload.manifest.spec, 'ordinals', 'start') or 0)}"
    return name if workload.kind == "Pod" else f"{name}-"


def is_predictable(workload: Workload, fleet: Fleet) -> bool:
    """Whether nothing bears on the placement of its pods that `place` leaves out."""
    spec, classes = workload.spec, fleet.objects("StorageClass")
    has_disks = uses_volumes(spec) or workload.manifest.spec.get("volumeClaimTemplates")
    confined = fleet.objects("PersistentVolume") or any("allowedTopologies" in one.body for one in classes)
    services = (each.spec.get("selector") for each in fleet.objects("Service", workload.ref.namespace))
    served = (selects({"matchLabels": selector}, workload.labels) for selector in services if selector)
    return fleet.version <= _NEWEST_KNOWN and not (
        workload.kind in ("ReplicaSet", "ReplicationController")
        or "nodeName" in spec
        or (has_disks and (confined or (classes and claim_names(spec))))
        or (workload.kind in ("Job", "Pod", "StatefulSet") and _is_spread_by_service(workload, served))
        or workload.manifest.spec.get("completionMode") == "Indexed"
        or sum(tie.sense is Sense.SEEKS for tie in workload.ties) > 1
        or (
            workload.kind == "DaemonSet"
            and any(one is not workload and one.pods for one in _rivals(workload))
        )
    )


def _is_spread_by_service(workload: Workload, served: Iterator[bool]) -> bool:
    """The default spread counts the pods of a Service, unless a controller's selector narrows that."""
    alone = all(one.ref == workload.ref for tie in workload.ties if not tie.constraint for one in tie.others)
    return not (workload.kind == "StatefulSet" and alone) and any(served)


def _rivals(workload: Workload) -> Iterator[Workload]:
    """Those that go in as early as a DaemonSet, and may keep it off a node."""
    ties = (tie for tie in workload.ties if tie.sense is not Sense.PREFERS)
    return (one for tie in ties for one in tie.others if one.kind == "DaemonSet")


def place(fleet: Fleet, seed: int) -> dict[Workload, list[str]]:
    """The nodes of each workload's pods, in order. A pod that finds none is left out."""
    if fleet.is_running:  # only those at rest can be ballast, and the real scheduler places any others
        made = {each: fleet.made_for.get(each.ref, ())[1:] for each in fleet.starting}
        return {each: [pod.spec["nodeName"] for pod in pods] for each, pods in made.items()}
    scheduler = _Scheduler(fleet, seed)
    workloads = {each.manifest: each for each in fleet.starting}
    classes = [each.body for each in fleet.objects("PriorityClass")]
    for wave in waves(list(workloads), classes, queued=True):
        due = sorted(
            (workloads[each] for each in wave),
            key=lambda each: (-each.priority, ease_of(each.spec), draw(seed, _queue_family(each))),
        )
        while due:  # a StatefulSet makes a pod only once the one before is Ready
            due = [each for each in due if scheduler.schedule(each)]
    return scheduler.placed


def _queue_family(workload: Workload) -> str:
    name = family(workload, 0)
    return name.rpartition("-")[0] if workload.kind == "StatefulSet" else name


class _Scheduler:
    def __init__(self, fleet: Fleet, seed: int) -> None:
        self.placed: dict[Workload, list[str]] = {each: [] for each in fleet.starting}
        self._fleet = fleet
        self._seed = seed
        self._labels = {name: labels_of(node) for name, node in fleet.nodes.items()}
        self._requested: dict[str, Counter[str]] = {name: Counter() for name in fleet.nodes}
        self._scored: dict[str, Counter[str]] = {name: Counter() for name in fleet.nodes}
        self._asking: object = None  # the requests that `_scores` are for
        self._scores: dict[str, int] = {}  # by resources alone, of the nodes that have room
        self._groups: dict[object, dict[_Group, list[str]]] = {}
        self._scopes: dict[str, set[str]] = {}

    def schedule(self, workload: Workload) -> bool:
        """Place the pods that it makes at once. True if it will make more."""
        placed = self.placed[workload]
        if self._asking != (workload.requests, workload.scored):
            self._asking, self._scores = (workload.requests, workload.scored), {}
            for node in self._fleet.nodes:
                self._score(workload, node)
        if workload.kind == "DaemonSet":
            for node in sorted(workload.nodes & self._scores.keys()):
                self._bind(workload, node)
            return False
        ordered = (
            workload.kind == "StatefulSet" and workload.manifest.spec.get("podManagementPolicy") != "Parallel"
        )
        goal = min(len(placed) + 1, workload.pods) if ordered else workload.pods
        counts = [self._counts(workload, tie) for tie in workload.ties]
        groups, apart = self._alike(workload)
        luck = cache(lambda name, node: draw(self._seed, name, node))
        while len(placed) < goal:
            choices = [(key, nodes) for key, nodes in groups.items() if nodes]
            choices += [(key, [node]) for node, key in apart.items() if node in self._scores]
            if not (best := self._best(workload, counts, choices)):
                return False
            name = family(workload, len(placed))
            node, key = max(best, key=lambda each: luck(name, each[0]))
            if node not in apart:
                groups[key].remove(node)
                apart[node] = key
            self._bind(workload, node)
            for tie, count in zip(workload.ties, counts, strict=True):
                if workload in tie.others and tie.key in self._labels[node]:
                    count[self._labels[node][tie.key]] += 1
        return goal < workload.pods

    def _bind(self, workload: Workload, node: str) -> None:
        self.placed[workload].append(node)
        self._requested[node].update(workload.requests)
        self._scored[node].update(workload.scored)
        self._score(workload, node)

    def _score(self, workload: Workload, node: str) -> None:
        """LeastAllocated and BalancedAllocation."""
        has, requested, asked = self._fleet.allocatable[node], self._requested[node], workload.requests
        if any(requested[key] + n > has.get(key, 0) for key, n in asked.items()):
            self._scores.pop(node, None)
            return
        keys = [key for key in ("cpu", "memory") if has[key]]
        free = [
            max(has[key] - self._scored[node][key] - workload.scored[key], 0) * 100 // has[key]
            for key in keys
        ]

        def balance(more: dict[str, int]) -> int:
            shares = [min((requested[key] + more.get(key, 0)) / has[key], 1) for key in keys] or [0]
            return int((1 - abs((shares[0] - shares[-1]) / 2)) * 100)

        balanced, version = balance(asked), self._fleet.version
        if holds(Rule.BEST_EFFORT_NOT_BALANCED, version) and not asked.keys() & {"cpu", "memory"}:
            balanced = 0
        elif holds(Rule.BALANCE_BY_CHANGE, version):
            balanced = 50 + (50 + balanced - balance({})) // 2
        self._scores[node] = sum(free) // max(len(free), 1) + balanced

    def _alike(self, workload: Workload) -> tuple[dict[_Group, list[str]], dict[str, _Group]]:
        """The nodes with room that differ only in their resources, best first, and those that stand apart."""
        spec, keys = workload.spec, sorted({tie.key for tie in workload.ties} - {HOSTNAME})
        preferred = dig(spec, "affinity", "nodeAffinity", PREFERRED) or ()
        if (known := (workload.nodes, repr([keys, preferred, spec.get("tolerations")]))) not in self._groups:
            self._groups[known] = defaultdict(list)
            for name in workload.nodes:
                node = self._fleet.nodes[name]
                terms = (
                    {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [one["preference"]]}}}
                    for one in preferred
                )
                met = (selects_node({"affinity": term}, node) for term in terms)
                liked = sum(one["weight"] * is_met for one, is_met in zip(preferred, met, strict=True))
                tainted = sum(
                    one["effect"] == "PreferNoSchedule" and not tolerates(spec, one)
                    for one in taints_of(node)
                )
                self._groups[known][liked, tainted, tuple(map(self._labels[name].get, keys))].append(name)
        others = {other for tie in workload.ties if tie.key == HOSTNAME for other in tie.others}
        taken = {node for other in (*others, workload) for node in self.placed.get(other, ())}
        groups: dict[_Group, list[str]] = {}
        apart: dict[str, _Group] = {}
        for key, nodes in self._groups[known].items():
            plain = self._scores.keys() & nodes
            apart |= dict.fromkeys(plain & taken, key)
            groups[key] = sorted(plain - taken, key=self._scores.__getitem__, reverse=True)
        return groups, apart

    def _counts(self, workload: Workload, tie: Tie) -> Counter[str]:
        """The pods that a tie counts, by domain. A hard spread's empty domains are there too."""
        nodes = [node for other in tie.others for node in self.placed.get(other, ())]
        empty: set[str] = set()
        if tie.sense is Sense.MUST_SPREAD or (tie.sense is Sense.WOULD_SPREAD and nodes):
            scope = self._scope(workload, tie)
            nodes, empty = [node for node in nodes if node in scope], scope
        counts = Counter({self._labels[node][tie.key]: 0 for node in empty if tie.key in self._labels[node]})
        counts.update(self._labels[node][tie.key] for node in nodes if tie.key in self._labels[node])
        return counts

    def _scope(self, workload: Workload, tie: Tie) -> set[str]:
        """The nodes over which a spread is measured."""
        spec, rule = workload.spec, tie.constraint or {}
        keys = [one.key for one in workload.ties if one.sense is tie.sense and one.constraint]
        anywhere, untainted = (
            rule.get("nodeAffinityPolicy") == "Ignore",
            rule.get("nodeTaintsPolicy") == "Honor",
        )
        selection = [spec.get("nodeSelector"), dig(spec, "affinity", "nodeAffinity"), spec.get("tolerations")]
        if (known := repr([keys, anywhere, untainted, selection])) not in self._scopes:
            self._scopes[known] = {
                name
                for name, node in self._fleet.nodes.items()
                if all(key in self._labels[name] for key in keys)
                and (anywhere or selects_node(spec, node))
                and not (untainted and barring_taints(spec, node))
            }
        return self._scopes[known]

    def _best(
        self,
        workload: Workload,
        counts: Sequence[Counter[str]],
        choices: list[tuple[_Group, list[str]]],
    ) -> list[tuple[str, _Group]]:
        """The nodes that tie for the highest score, each with its group's key."""
        ties = list(zip(workload.ties, counts, strict=True))
        for tie, count in ties:
            if tie.sense in (Sense.SHUNS, Sense.SEEKS, Sense.MUST_SPREAD):
                least, most = _allowed(tie, count, workload in tie.others)
                choices = [
                    (key, nodes)
                    for key, nodes in choices
                    if (
                        tie.sense is Sense.SHUNS
                        if (at := self._labels[nodes[0]].get(tie.key)) is None
                        else least <= count[at] <= most
                    )
                ]
        if not choices:
            return []
        labels = [self._labels[nodes[0]] for _, nodes in choices]
        wishes = [(tie, count) for tie, count in ties if tie.sense is Sense.PREFERS]
        company = [
            sum(tie.amount * count[one[tie.key]] for tie, count in wishes if tie.key in one) for one in labels
        ]
        spreads = [(tie, count) for tie, count in ties if tie.sense is Sense.WOULD_SPREAD]
        scores = {
            "NodeAffinity": _of_the_highest([key[0] for key, _ in choices]),
            "TaintToleration": [100 - each for each in _of_the_highest([key[1] for key, _ in choices])],
            "InterPodAffinity": _between(company),
            "PodTopologySpread": _spread_scores(spreads, labels, [len(nodes) for _, nodes in choices]),
        }
        totals = [self._scores[nodes[0]] for _, nodes in choices]
        for plugin, points in scores.items():
            totals = [total + WEIGHTS[plugin] * each for total, each in zip(totals, points, strict=True)]
        highest = max(totals)
        return [
            (node, key)
            for (key, nodes), total in zip(choices, totals, strict=True)
            if total == highest
            for node in self._leading(nodes)
        ]

    def _leading(self, nodes: list[str]) -> Iterator[str]:
        return takewhile(lambda node: self._scores[node] == self._scores[nodes[0]], nodes)


def _allowed(tie: Tie, count: Counter[str], counts_itself: bool) -> tuple[float, float]:
    """How many of the pods that a hard rule counts may be in a node's domain."""
    if tie.sense is Sense.SHUNS:
        return 0, 0
    if tie.sense is Sense.SEEKS:
        return int(bool(count) or not counts_itself), math.inf
    fewest = min(count.values()) if len(count) >= (dig(tie.constraint, "minDomains") or 1) else 0
    return 0, fewest + tie.amount - counts_itself


def _of_the_highest(raw: list[int]) -> list[int]:
    highest = max(raw) or 1
    return [100 * each // highest for each in raw]


def _between(raw: list[int]) -> list[int]:
    lowest, span = min(raw), max(raw) - min(raw) or 1
    return [int(100 * ((each - lowest) / span)) for each in raw]


def _spread_scores(
    spreads: list[tuple[Tie, Counter[str]]], labels: list[dict[str, str]], sizes: list[int]
) -> list[int]:
    """`labels` are those of one node of each group, and `sizes` say how many nodes the groups have."""
    needed = {tie.key for tie, _ in spreads if tie.constraint}
    raw = {index: 0.0 for index, one in enumerate(labels) if needed <= one.keys()}
    for tie, count in spreads:
        if tie.key == HOSTNAME:
            domains = sum(sizes[index] for index in raw)
        else:
            domains = len({labels[index].get(tie.key) for index in raw})
        weight = math.log(domains + 2)
        for index in raw:
            if (domain := labels[index].get(tie.key)) is not None:
                raw[index] += count[domain] * weight + (tie.amount - 1)
    whole = {index: int(each + 0.5) for index, each in raw.items()}
    lowest, highest = min(whole.values(), default=0), max(whole.values(), default=0)
    return [
        (100 * (highest + lowest - whole[index]) // highest if highest else 100) if index in whole else 0
        for index in range(len(labels))
    ]
