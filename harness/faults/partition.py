from collections.abc import Iterator

from harness.capability import Capability
from harness.cluster import Cluster
from harness.faults.fault import Fault, confirm, injected
from harness.faults.node_health import ailment, unreachable
from harness.faults.reach import pods_on
from harness.kube.objects import Json, name_of
from harness.undo import Reconnect


class Partition(Fault):
    name = "partition"
    needs = (Capability.NODE_CONTROL,)
    mix, _order = "main", 6

    def inject(self, cluster: Cluster, node: Json) -> Iterator[None]:
        """Unplug a node, whose containers run on. The block begins once the control plane has noticed."""
        name = name_of(node)
        with injected(
            cluster,
            "partition",
            name,
            undo=[Reconnect(name)],
            healed=lambda: ailment(cluster, node),
            _reach=pods_on(cluster, node),
        ):
            cluster.running.set_link(name, connected=False)
            confirm(cluster, unreachable(node))
            yield


partition = Partition()
