"""Proofs that pods never compete, for a quota or for nodes, wherever the scheduler puts them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from harness.kube.nodes import HOSTNAME, zone_of
from harness.kube.objects import Ref, dig
from harness.kube.placement import claim_names, uses_volumes
from harness.kube.pods import containers_of, total
from harness.kube.quantity import Amounts, parse_amounts
from harness.model.controllers import surge_and_unavailability
from harness.model.quota import charge, is_about_pods
from harness.rehearse.inputs.adaptation import NO_PROVISIONER, ZONAL
from harness.rehearse.reach.fleet import Fleet, Sense, Workload
from harness.rehearse.reach.script import Doings
from harness.rehearse.simulation.ballast import Units
from harness.rehearse.steps.step import EACH, Sweep

_COUNTING_WORKLOADS = (".apps", ".policy", ".autoscaling")
_TO_BE_STATED = {"cpu", "memory"}  # by every container, where a quota limits it
_ROLLING = {"maxSurge": "25%", "maxUnavailable": "25%"}

Asked = tuple[tuple[str, int], ...]


class Room:
    def __init__(self, fleet: Fleet, doings: Doings, touched: set[Ref], most: Mapping[Ref, int]) -> None:
        """`most` has the replicas that each workload may come to have."""
        self._fleet = fleet
        self._doings = doings
        self._touched = touched
        self.most = {each.ref: most.get(each.ref, each.pods) for each in fleet.workloads}
        for ref in (ref for ref in self.most if ref.kind == "CronJob"):  # the pods of each firing run on
            self.most[ref] *= max(doings.fires, 1)
        self._peak = {each: self._most_at_once(each, self.most[each.ref]) for each in fleet.workloads}
        self._left = {node: Counter(each) for node, each in fleet.allocatable.items()}
        self._demand: defaultdict[frozenset[str], Counter[Asked]] = defaultdict(Counter)
        self._daemons: dict[Ref, Workload] = {}
        for each in fleet.workloads:
            if each.kind != "DaemonSet":
                self._demand[each.nodes][tuple(each.requests.items())] += self._peak[each]
            elif self._daemons.setdefault(each.ref, each) is each:
                for node in each.nodes:
                    self._left[node].subtract(each.requests)
        self._spare_nodes = cache(self._count_spare_nodes)
        self._large_enough = cache(self._count_large_enough)
        self._charges: dict[str, Amounts] = {}

    def _most_at_once(self, workload: Workload, most: int) -> int:
        """Terminating pods too, but not those of a node that is out."""
        spec = workload.manifest.spec
        if workload.kind == "DaemonSet":
            return 2 * len(workload.nodes)
        if workload.ref in self._touched or workload.manifest.maker:
            return 2 * most + (self._surge(workload, most)[0] if workload.kind == "Deployment" else 0)
        if Sweep.ROLLOUT not in self._doings.sweeps or dig(spec, "strategy", "type") == "Recreate":
            return most
        if workload.kind != "Deployment":
            return 2 * most
        surge, unavailable = self._surge(workload, most)
        return (
            most + surge + max(unavailable, 1)
        )  # its new pods start one at a time, and old ones go as they do

    @staticmethod
    def _surge(workload: Workload, most: int) -> tuple[int, int]:
        rolling = _ROLLING | (dig(workload.manifest.spec, "strategy", "rollingUpdate") or {})
        return surge_and_unavailability(
            {"kind": "Deployment", "spec": {"strategy": {"rollingUpdate": rolling}}}, most
        )

    def within_quotas(self, namespace: str, *, at_start: bool = False) -> bool:
        """Whether no quota can ever refuse a pod. Each pod is taken to be in the scope of each."""
        quotas = self._fleet.objects("ResourceQuota", namespace)
        if not quotas:
            return True
        workloads = self._fleet.in_namespace(namespace)
        limits = [pair for each in quotas for pair in parse_amounts(each.spec.get("hard")).items()]
        keys = {key for key, _ in limits}
        if any(key.endswith(_COUNTING_WORKLOADS) for key in keys) or not all(
            _states(one, keys) for one in workloads
        ):
            return False

        def pods(workload: Workload) -> int:  # an evicted pod is charged beside its replacement
            doubled = 2 * self.most[workload.ref] if self._doings.evicts else 0
            return (
                workload.pods
                if at_start
                else max(self._peak[workload], doubled) + (workload.kind == "CronJob")
            )

        used = total(
            {key: n * pods(one) for key, n in self._charge(one).items() if key in keys} for one in workloads
        )
        return all(used.get(key, 0) <= limit for key, limit in limits if is_about_pods(key))

    def _charge(self, workload: Workload) -> Amounts:
        parts = ((one["resources"], one.get("restartPolicy")) for one in containers_of(workload.spec))
        if (
            key := repr([*parts, len(workload.spec["containers"]), workload.spec.get("overhead")])
        ) not in self._charges:
            self._charges[key] = charge({"spec": workload.spec})
        return self._charges[key]

    def is_hopeless(self, workload: Workload) -> bool:
        """Whether its pods stay Pending whatever else runs."""
        return not self._large_enough(workload.nodes, tuple(workload.requests.items()))

    def _count_large_enough(self, nodes: frozenset[str], asked: Asked) -> int:
        return sum(all(n <= self._fleet.allocatable[node].get(key, 0) for key, n in asked) for node in nodes)

    def always_fits(self, workload: Workload) -> bool:
        """Whether each of its pods finds a node at once, with no preemption, or else never can."""
        hard = [tie for tie in workload.ties if tie.sense not in (Sense.PREFERS, Sense.WOULD_SPREAD)]
        if workload.kind == "DaemonSet":  # it is first in the queue, and takes the room that its old pod left
            first = self._daemons[workload.ref]
            return (
                first.pods == len(workload.nodes)
                and (first.requests, first.nodes) == (workload.requests, workload.nodes)
                and dig(workload.manifest.spec, "updateStrategy", "rollingUpdate", "maxSurge")
                in (None, 0, "0%")
                and all(one.ref == workload.ref for tie in hard for one in tie.others)
                and all(tie.sense is Sense.SHUNS and tie.key == HOSTNAME for tie in hard)
                and all(min(self._left[node].values()) >= 0 for node in workload.nodes)
            )
        if "nodeName" in workload.spec or workload.manifest.owner:
            return False
        if self.is_hopeless(workload):
            return True
        if self._is_held_by_a_disk(workload) or any(
            tie.sense is not Sense.SHUNS or tie.key != HOSTNAME for tie in hard
        ):
            return False
        rivals = sum(self._peak[one] for one in {one for tie in hard for one in tie.others})
        return self._spare_nodes(workload.nodes, tuple(workload.requests.items())) > rivals

    def _is_held_by_a_disk(self, workload: Workload) -> bool:
        if not (uses_volumes(workload.spec) or workload.manifest.spec.get("volumeClaimTemplates")):
            return False
        classes = (each.body for each in self._fleet.objects("StorageClass"))
        return bool(claim_names(workload.spec) or self._fleet.objects("PersistentVolume")) or any(
            ZONAL in each.get("parameters", ())
            or "allowedTopologies" in each
            or each["provisioner"] == NO_PROVISIONER
            for each in classes
        )

    def _count_spare_nodes(self, nodes: frozenset[str], asked: Asked) -> float:
        """How many of these nodes still have room for such a pod, were all others placed to deny it."""
        rivals: Counter[Asked] = Counter()
        for theirs, demand in self._demand.items():
            if not theirs.isdisjoint(nodes):
                rivals.update(demand)
        out = len(self._doings.sweeps & {Sweep.DRAIN, Sweep.NODES})

        def spare(usable: Iterable[str]) -> float:
            sizes = Counter(tuple(self._left[node][key] - n for key, n in asked) for node in usable)
            return max(
                (
                    sum(count for other, count in sizes.items() if all(map(int.__ge__, other, size)))
                    - _nodes_filled(rivals, dict(zip(dict(asked), size, strict=True)))
                    for size in sizes
                    if min(size) >= 0
                ),
                default=0,
            )

        return min(spare(nodes - self._doings.nodes - gone) for gone in self._outages()) - out

    def _outages(self) -> Sequence[set[str]]:
        zones: defaultdict[str, set[str]] = defaultdict(set)
        if Sweep.ZONES in self._doings.sweeps:
            for name, node in self._fleet.nodes.items():
                zones[zone_of(node)].add(name)
        return [nodes for zone, nodes in zones.items() if zone and self._doings.failing in (zone, EACH)] or [
            set()
        ]


def _nodes_filled(pods: Counter[Asked], size: Units) -> float:
    """The most nodes of this size that the pods can overfill in some resource.

    On such a node the pods' largest shares add up to more than one.
    """
    return sum(
        count * max(1 if n >= size[key] else n / size[key] for key, n in asked if key in size)
        for asked, count in pods.items()
    )


def _states(workload: Workload, limited: set[str]) -> bool:
    needed = [key.rpartition(".") for key in limited if key.rpartition(".")[2] in _TO_BE_STATED]
    return all(
        resource in container["resources"].get(side or "requests", ())
        for container in containers_of(workload.spec)
        for side, _, resource in needed
    )
