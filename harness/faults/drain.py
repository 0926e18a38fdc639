from collections.abc import Iterator

from harness.capability import Capability
from harness.cluster import Cluster
from harness.cluster.drain import is_drainable
from harness.faults.fault import Fault, injected
from harness.faults.reach import pods_on
from harness.kube.objects import Json, name_of
from harness.undo import Patch


class Drain(Fault):
    name = "drain"
    needs = (Capability.CLUSTER_WIDE,)
    mix, _order = "main", 0

    def inject(self, cluster: Cluster, node: Json, *, within: float = 120) -> Iterator[None]:
        """Cordon a node and evict its pods. The block begins once it is empty; then it is uncordoned."""
        __tracebackhide__ = True
        before = {"spec": {"unschedulable": cluster.api.refresh(node)["spec"].get("unschedulable")}}
        evictable = pods_on(cluster, node, is_drainable, "pod to evict")
        with injected(
            cluster, "drain", name_of(node), undo=[Patch("Node", name_of(node), before)], _reach=evictable
        ):
            cluster.drain(node, within=within)
            yield


drain = Drain()
