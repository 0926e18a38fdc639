from collections.abc import Iterator

from harness.capability import Capability
from harness.cluster import Cluster
from harness.faults.fault import Fault, confirm, injected
from harness.faults.node_health import ailment, unreachable
from harness.faults.reach import pods_on
from harness.kube.objects import Json, name_of
from harness.undo import Start


class NodeLoss(Fault):
    name = "node_loss"
    needs = (Capability.NODE_CONTROL,)
    mix, _order = "main", 5

    def inject(self, cluster: Cluster, node: Json) -> Iterator[None]:
        """Cut a node's power. The block begins once the control plane has noticed; afterwards it boots."""
        name = name_of(node)
        with injected(
            cluster,
            "node loss",
            name,
            undo=[Start("node", name)],
            healed=lambda: ailment(cluster, node),
            _reach=pods_on(cluster, node),
        ):
            cluster.running.set_node(name, running=False)
            confirm(cluster, unreachable(node))
            yield


node_loss = NodeLoss()
