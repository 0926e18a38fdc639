"""Taking a node over an eviction threshold, and waiting until it has recovered."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from harness.capability import Capability
from harness.clock import scaled
from harness.cluster.kubelet import Kubelet, Level, Usage, poll
from harness.errors import SetupFailed, Unsupported
from harness.kube import stress
from harness.kube.objects import condition_of
from harness.kube.quantity import mebibytes

Resource = Literal["memory", "disk", "inodes", "pids"]


class Shortage(NamedTuple):
    """How the lack of one resource shows, and how it is brought about."""

    capability: Capability
    condition: str
    taint: str
    starved: str  # the resource's name in the kubelet's messages
    consume: Callable[[int], stress.Action]
    most: int  # a node that needs more than this is not a small one, and filling it could harm its host
    text: Callable[[int], str] = str


_TAINT = "node.kubernetes.io/{}-pressure".format
SHORTAGES: dict[Resource, Shortage] = {
    "memory": Shortage(
        Capability.MEMORY_PRESSURE, "MemoryPressure", _TAINT("memory"), "memory",
        stress.hold_memory, 4 << 30, mebibytes,
    ),
    "disk": Shortage(
        Capability.DISK_PRESSURE, "DiskPressure", _TAINT("disk"), "ephemeral-storage",
        stress.fill_disk, 16 << 30, mebibytes,
    ),
    "inodes": Shortage(
        Capability.DISK_PRESSURE, "DiskPressure", _TAINT("disk"), "inodes", stress.fill_inodes, 500_000
    ),
    "pids": Shortage(
        Capability.PID_PRESSURE, "PIDPressure", _TAINT("pid"), "pids", stress.spawn_processes, 5000
    ),
}  # fmt: skip

PASS_SECONDS = 10  # between two passes of the eviction manager, unless the first evicted a pod


def levels_of(usage: Usage, resource: Resource) -> dict[str, Level]:
    """The signals that a pod moves by consuming a resource: two for memory, one for the others."""
    names = ("memory", "allocatableMemory") if resource == "memory" else (resource,)
    return {name: usage.levels[name] for name in names if name in usage.levels}


def action_to_cross(kubelet: Kubelet, resource: Resource, *, by: int | None = None) -> stress.Action:
    """What a new pod must do to take the node `by` so much past its nearest hard threshold.

    The default is a quarter of the threshold, which leaves the kernel no cause to step in.
    """
    levels = levels_of(kubelet.fresh_sample(), resource).values()
    gaps = [(level.available - level.threshold, level.threshold) for level in levels if level.threshold]
    if not gaps:
        raise Unsupported(f"the kubelet of {kubelet.node} has no hard eviction threshold for {resource}")
    headroom, threshold = min(gaps)
    return action_to_consume(kubelet, resource, headroom + (threshold // 4 if by is None else by))


def action_to_consume(kubelet: Kubelet, resource: Resource, amount: int) -> stress.Action:
    shortage = SHORTAGES[resource]
    if amount > shortage.most:
        raise Unsupported(
            f"{kubelet.node} is too large to run short of {resource} safely: that would take "
            f"{shortage.text(amount)}, and the limit is {shortage.text(shortage.most)}"
        )
    return shortage.consume(max(amount, 1))


def signs_of_pressure(kubelet: Kubelet) -> list[str]:
    """All that says that the node is short of something, in words. Empty for a healthy node."""
    signs = [
        f"{name} is at {level.available}, below its threshold of {threshold}"
        for name, level in kubelet.sample().levels.items()
        if level.available < (threshold := max(level.threshold or 0, level.soft or 0))
    ]
    node = kubelet.api.get("Node", kubelet.node)
    taints = {taint["key"] for taint in node["spec"].get("taints", ())}
    for condition, taint in sorted({(one.condition, one.taint) for one in SHORTAGES.values()}):
        if (status := condition_of(node, condition).get("status")) != "False":
            signs.append(f"{condition} is {status}")
        if taint in taints:
            signs.append(f"it has the taint {taint}")
    if condition_of(node, "Ready").get("status") != "True" or "node.kubernetes.io/not-ready" in taints:
        signs.append("it is not Ready")
    return signs


def wait_for_relief(kubelet: Kubelet, *, within: float = 60) -> None:
    """Wait until no threshold is met, no pressure condition is set, and their taints are gone."""
    if signs := poll(lambda: signs_of_pressure(kubelet), until=lambda signs: not signs, within=within):
        raise SetupFailed(f"{kubelet.node} has not recovered after {scaled(within):g}s: {'; '.join(signs)}")
