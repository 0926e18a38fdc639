"""The real nodes of a live rehearsal: those of --nodes, or enough to drain, if this machine can hold them."""

import math
import os
import platform
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError
from harness.kube.nodes import HOSTNAME, taints_of
from harness.kube.objects import Json, labels_of, name_of, namespace_of
from harness.kube.quantity import Amounts, format_quantity, parse_amounts
from harness.model.node_filters import selects_node
from harness.providers.kind.engine import find_engine
from harness.providers.profile import Component, Node
from harness.providers.profile.patches import composed
from harness.providers.sim.nodes import simulated_node
from harness.rehearse.effects.upgrade_strategy import REPLACEMENT, batches_of, pools_of, successor_of
from harness.rehearse.inputs.manifest import template_of
from harness.rehearse.live.adaptation import IN_USE
from harness.rehearse.node_sizing import demand_of, fitting_pools
from harness.rehearse.nodes import DISK, Pool, nodes_of
from harness.rehearse.scenario import Scenario
from harness.rehearse.sizes import most_pods
from harness.rehearse.steps.upgrade import Upgrade
from harness.wording import counted, size

_MOST_NODES = 20
_MI = 2**20
_CONTROL_PLANE = 1536 * _MI  # with the harness and Locust
_RESERVED, _THRESHOLD = (
    400 * _MI,
    100 * _MI,
)  # of each node: for its kubelet and runtime, and before evictions
_LEAST, _MOST = 256 * _MI, 16384 * _MI  # for a default node's pods
_DISK = 16384 * _MI  # a sparse file
_PIDS = 8192
_SURGE = Fraction(5, 4)
_ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
_OWN_LABELS = {"kubernetes.io/os": "linux", "kubernetes.io/arch": _ARCHITECTURE}
_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_INSTEAD = "or rehearse without --live"


class Host(NamedTuple):
    cores: int
    memory: int

    def share(self, nodes: int) -> int:
        """The memory that the pods of each node can have."""
        return (self.memory - _CONTROL_PLANE) // nodes - _RESERVED - _THRESHOLD


def host_of(provider: str) -> Host:
    if provider == "kind":
        engine = find_engine()
        return Host(engine.cores, engine.memory)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for limit in _LIMITS:  # of the container that this runs in
        with suppress(OSError, ValueError):
            memory = min(memory, int(Path(limit).read_text()))
    return Host(os.cpu_count() or 1, memory)


@dataclass(frozen=True)
class Machines:
    nodes: list[Json]
    spares: list[Json]  # they boot with the others, and join when an upgrade adds them

    def for_profile(self, kubelet: Component, image_bytes: int) -> tuple[Node, ...]:
        return tuple(
            _machine(node, node in self.nodes, kubelet, image_bytes) for node in self.nodes + self.spares
        )


def plan_machines(scenario: Scenario, host: Host) -> Machines:
    machines = _machines(scenario.pools, scenario) if scenario.pools else _default(scenario, host)
    every = [*machines.nodes, *machines.spares]
    sizes = [parse_amounts(node["status"]["allocatable"]) for node in every]
    counting = counted(len(every), "node") + f", {len(machines.spares)} of them for the upgrade" * bool(
        machines.spares
    )
    if len(every) > _MOST_NODES:
        raise HarnessError(
            f"this needs {counting}, and --live runs {_MOST_NODES}: give fewer --nodes, {_INSTEAD}"
        )
    if (cpu := max(each["cpu"] for each in sizes)) > host.cores:
        raise HarnessError(
            f"a node is to have {float(cpu):g} CPUs, and this machine has {host.cores}: "
            f"give smaller --nodes, {_INSTEAD}"
        )
    if (
        memory := _CONTROL_PLANE + sum(each["memory"] + _RESERVED + _THRESHOLD for each in sizes)
    ) > host.memory:
        raise HarnessError(
            f"the cluster needs {size(float(memory))} of memory with {counting}, and this machine has "
            f"{size(host.memory)}: give smaller --nodes, {_INSTEAD}"
        )
    if any(key.startswith("hugepages-") for each in sizes for key in each):
        raise HarnessError(f"live nodes have no huge pages: leave them out, {_INSTEAD}")
    return machines


def _machines(pools: Sequence[Pool], scenario: Scenario) -> Machines:
    for key, own in _OWN_LABELS.items():
        if other := next((pool.labels[key] for pool in pools if pool.labels.get(key, own) != own), None):
            raise HarnessError(
                f"live nodes have {key}={own}, not {other}: leave out what needs that, {_INSTEAD}"
            )
    # A kubelet labels its node with its own name.
    by_name = {labels_of(node)[HOSTNAME]: node for node in nodes_of(pools)}
    nodes = [node | {"metadata": node["metadata"] | {"name": name}} for name, node in by_name.items()]
    spares = []
    for strategy in (step.strategy for step, _ in scenario.script if isinstance(step, Upgrade)):
        added = [
            node for pool in pools_of(nodes) for batch in batches_of(strategy, pool) for node in batch.add
        ]
        for node in added if strategy.in_place else nodes:
            labels, taints = successor_of(node, name := name_of(node) + REPLACEMENT)
            spares.append(simulated_node(name, node["status"]["allocatable"], labels=labels, taints=taints))
    return Machines(nodes, spares)


def _default(scenario: Scenario, host: Host) -> Machines:
    """The simulated rehearsal's pools, with this machine's cores and a share of its memory for each node."""
    try:
        needs = _needs(scenario)
    except (AttributeError, LookupError, TypeError, ValueError):  # the API server will name the faulty line
        needs = [(Pool(3, {}), [], [])]
    for more in range(_MOST_NODES):  # the cores are shared, so more nodes hold more requests
        pools = [replace(pool, count=pool.count + more * (pool.count > 1)) for pool, _, _ in needs]
        trial = _machines([replace(pool, allocatable={"cpu": "1"}) for pool in pools], scenario)
        count = len(trial.nodes) + len(trial.spares)
        memory = min(host.share(count), _MOST) // _LEAST * _LEAST
        if memory < _LEAST or count > _MOST_NODES:
            break
        room = {"cpu": Fraction(host.cores), "memory": Fraction(memory)}
        if all(
            _fits(room, pool.count, pods, daemons)
            for pool, (_, pods, daemons) in zip(pools, needs, strict=True)
        ):
            sizes = {key: format_quantity(amount, key) for key, amount in room.items()}
            return _machines(
                [replace(pool, allocatable=pool.allocatable | sizes) for pool in pools], scenario
            )
    cpu, asked = (sum(pod.get(key, 0) for _, pods, _ in needs for pod in pods) for key in ("cpu", "memory"))
    raise HarnessError(
        f"this machine, with {host.cores} CPUs and {size(host.memory)} of memory, cannot hold pods that "
        f"request {float(cpu):g} CPUs and {size(float(asked))} with a node to spare: "
        f"lower their replicas or requests, {_INSTEAD}"
    )


def _needs(scenario: Scenario) -> list[tuple[Pool, list[Amounts], list[Amounts]]]:
    """Each pool that is of use, with the requests of its pods and of the daemons on each of its nodes."""
    sharers = scenario.sized_for or [scenario]
    ranges = [each.body for one in sharers for bundle in one.bundles for each in bundle.of("LimitRange")]
    sizes = [pair for one in sharers for pair in most_pods(one.bundles, one.script).items()]
    distinct = {repr(each.body): (each, count) for each, count in sorted(sizes, key=lambda pair: pair[1])}

    def demand(workload: Json) -> Amounts:
        own = [each for each in ranges if namespace_of(each) == namespace_of(workload)]
        return demand_of(template_of(workload)["spec"], own)

    pools = fitting_pools([(each.body, count) for each, count in distinct.values()], ranges)
    # Of the versions of one workload, only the largest counts.
    by_size = sorted(distinct.values(), key=lambda pair: (pair[1], *sorted(demand(pair[0].body).values())))
    left = [(each.body, count) for each, count in {each.ref: (each, n) for each, n in by_size}.values()]
    daemons = [demand(body) for body, _ in left if body["kind"] == "DaemonSet"]
    left = [(body, count) for body, count in left if body["kind"] != "DaemonSet"]
    needs = []
    for pool in pools:
        node = nodes_of([pool])[0]
        own = [pair for pair in left if selects_node(template_of(pair[0])["spec"], node)]
        left = [pair for pair in left if pair not in own]
        if own or pool.labels or len(pools) == 1:
            needs.append((pool, [demand(body) for body, count in own for _ in range(count)], daemons))
    return needs


def _fits(room: Amounts, nodes: int, pods: list[Amounts], daemons: list[Amounts]) -> bool:
    """Wherever the scheduler puts them, with one node out or with every workload surging."""
    for key, amount in room.items():
        free = amount - sum(each.get(key, 0) for each in daemons)
        asked = [each[key] for each in pods if each.get(key)]
        largest = max(asked, default=Fraction(0))
        if largest > free:
            return False
        for usable, factor in ((max(nodes - 1, 1), Fraction(1)), (nodes, _SURGE)) if asked else ():
            by_count = usable * (free // largest) >= math.ceil(len(asked) * factor)
            if not (by_count or usable * (free - largest) >= sum(asked) * factor):
                return False
    return True


def _machine(node: Json, in_use: bool, kubelet: Component, image_bytes: int) -> Node:
    written = node["status"]["allocatable"]
    amounts = parse_amounts(written)
    disk = _DISK if DISK.items() <= written.items() else int(amounts.get("ephemeral-storage", _DISK))
    settings = {
        "maxPods": int(amounts["pods"]),
        "kubeReserved": {"memory": f"{_RESERVED // _MI}Mi"},
        "evictionHard": {"memory.available": f"{_THRESHOLD // _MI}Mi", "nodefs.available": "5%"},
    }
    labels = {key: value for key, value in labels_of(node).items() if key not in _OWN_LABELS}
    return Node(
        name=name_of(node),
        memory=int(amounts["memory"]) + _RESERVED + _THRESHOLD,
        disk=disk + 4 * image_bytes,  # the layers, and the layers unpacked
        pids=_PIDS,
        cpu=int(amounts["cpu"] * 1000),
        labels=labels | ({IN_USE: "true"} if in_use else {}),
        taints=tuple(taints_of(node)),
        kubelet=Component(patch=composed({"config": settings}, kubelet.patch)),
    )
