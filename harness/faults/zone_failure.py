from collections.abc import Iterator

from harness.capability import Capability
from harness.cluster import Cluster
from harness.errors import HarnessError
from harness.faults.fault import Fault, confirm, injected
from harness.faults.node_health import ailment, unreachable
from harness.faults.reach import Reach, pods_on
from harness.kube.nodes import ZONE, zone_of
from harness.kube.objects import name_of
from harness.undo import Start


class ZoneFailure(Fault):
    name = "zone_failure"
    needs = (Capability.NODE_CONTROL,)

    def inject(self, cluster: Cluster, zone: str) -> Iterator[None]:
        """Cut the power of every worker in a zone. The block begins once the control plane has noticed
        them all; afterwards they boot.
        """
        workers = cluster.api.list("Node", labels=f"{ZONE},!node-role.kubernetes.io/control-plane")
        nodes = [node for node in workers if zone_of(node) == zone]
        if not nodes:
            zones = (
                ", ".join(sorted(set(map(zone_of, workers)))) or f"none, as no worker has the label {ZONE}"
            )
            raise HarnessError(f"no worker is in the zone {zone!r}; the zones are {zones}")
        each = [pods_on(cluster, node) for node in nodes]
        with injected(
            cluster,
            "zone failure",
            zone,
            undo=[Start("node", name_of(node)) for node in nodes],
            healed=lambda: next(filter(None, (ailment(cluster, node) for node in nodes)), None),
            _reach=Reach(lambda state: any(one.is_met(state) for one in each), "the zone had no pod"),
        ):
            for node in nodes:
                cluster.running.set_node(name_of(node), running=False)
            for node in nodes:
                confirm(cluster, unreachable(node))
            yield


zone_failure = ZoneFailure()
