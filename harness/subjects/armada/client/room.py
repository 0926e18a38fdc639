"""Making a node, or the whole pool, hold exactly so many jobs.

Armada shares out only CPU, memory, storage and GPUs, so a slot is a part of a node's memory.
"""

from dataclasses import dataclass
from fractions import Fraction

from harness.capability import Capability
from harness.cluster import Cluster, Namespace
from harness.errors import SetupFailed, Unsupported
from harness.expect import Expect
from harness.expect.objects import that
from harness.history import State
from harness.kube.builders import pod
from harness.kube.objects import Json, dig, labels_of, name_of
from harness.kube.pods import effective_resources, is_finished, total
from harness.kube.quantity import Amounts, mebibytes, parse_amounts

_MIB = 2**20
_LEAST_CHARGE = parse_amounts({"cpu": "1", "memory": "200Mi"})  # what Armada keeps for a node's other pods
_SMALLEST_SLOT = parse_amounts({"cpu": "20m", "memory": "16Mi"})
_MOST_CPU = Fraction(1, 2)
_CPU_STEP = Fraction(1, 10)  # Armada rounds a node's free CPU down to this before it looks for room


@dataclass(frozen=True)
class Room:
    node: Json
    millicpu: int  # of one slot, like `mebibytes`
    mebibytes: int
    unclaimed: int  # bytes of memory that a plain pod could have of the node without jobs

    def requests(self, slots: int) -> dict[str, str]:
        return {"cpu": f"{slots * self.millicpu}m", "memory": f"{slots * self.mebibytes}Mi"}


def room_on(cluster: Cluster, slots: int) -> Room:
    """Half a slot stays free, so the count holds though Armada's sums differ a little from these."""
    cluster.require(Capability.CLUSTER_WIDE)
    node = cluster.node()
    offer = _left_on(cluster, node, least_charge=_LEAST_CHARGE)
    cpu = min((offer["cpu"] - _CPU_STEP) / (slots + 1), _MOST_CPU)
    memory = offer["memory"] / (slots + Fraction(1, 2))
    if cpu < _SMALLEST_SLOT["cpu"] or memory < _SMALLEST_SLOT["memory"]:
        left = f"{float(offer['cpu']):g} CPUs and {mebibytes(offer['memory'])}"
        raise Unsupported(f"{name_of(node)} leaves Armada {left}, too little for {slots} jobs")
    return Room(
        node, int(cpu * 1000), memory // _MIB, int(_left_on(cluster, node, least_charge={})["memory"])
    )


def fill_other_nodes(cluster: Cluster, namespace: Namespace, room: Room) -> None:
    """Shares are of the whole pool, so take the other nodes out of it, with pods that use nothing.

    They take the CPU too. Once Armada has passed over a node for lack of memory, it rounds the memory of
    those with the same free CPU down to 100Mi, and would miss the room.
    """
    ballast: list[Json] = []
    for node in cluster.api.list("Node"):
        left = _left_on(cluster, node, least_charge={})
        if name_of(node) != name_of(room.node) and left["memory"] > 0:
            requests: Json = {"cpu": f"{max(int(left['cpu'] * 1000), 0)}m", "memory": int(left["memory"])}
            spec = {"nodeName": name_of(node), "tolerations": [{"operator": "Exists"}]}
            filler = pod(f"ballast-{len(ballast) + 1}", requests=requests, grace=1, spec=spec)
            filler["spec"]["containers"][0]["imagePullPolicy"] = "Never"  # it counts without running
            ballast.append(namespace.create(filler))

    def acknowledged(state: State) -> bool:
        return all(dig(state.last_seen(one), "status", "startTime") for one in ballast)

    state = Expect(cluster.recorder).eventually(that("the other nodes are full", acknowledged, *ballast))
    for one in filter(is_finished, filter(None, map(state.last_seen, ballast))):
        raise SetupFailed(f"could not fill {one['spec']['nodeName']}: {one['status'].get('message')}")


def _left_on(cluster: Cluster, node: Json, *, least_charge: Amounts) -> Amounts:
    pods = [
        one
        for one in cluster.api.list("Pod", fields=f"spec.nodeName={name_of(node)}")
        if not is_finished(one)
    ]
    for queue in filter(None, (labels_of(one).get("armada_queue_id") for one in pods)):
        raise SetupFailed(f"this needs an idle pool, and queue {queue} has a job on {name_of(node)}")
    charge = total(effective_resources(one["spec"]) for one in pods)
    allocatable = parse_amounts(node["status"]["allocatable"])
    return {
        name: allocatable[name] - max(charge.get(name, 0), least_charge.get(name, 0))
        for name in ("cpu", "memory")
    }
