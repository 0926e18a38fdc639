from collections.abc import Iterator

from harness.capability import Capability
from harness.cluster import Cluster
from harness.faults.fault import Fault, confirm, injected
from harness.faults.node_health import ailment, kubelet_answers
from harness.faults.reach import pods_on
from harness.kube.objects import Json, name_of
from harness.undo import Start


class KubeletRestart(Fault):
    name = "kubelet_restart"
    needs = (
        Capability.NODE_CONTROL,
        Capability.KUBELET,
    )
    mix, _order = "main", 7

    def inject(self, cluster: Cluster, node: Json) -> Iterator[None]:
        """Kill a node's kubelet, whose containers run on, and start it again after the block."""
        name = name_of(node)
        undo = [Start("kubelet", name)]
        with injected(
            cluster,
            "kubelet restart",
            name,
            undo=undo,
            healed=lambda: ailment(cluster, node),
            _reach=pods_on(cluster, node),
        ):
            cluster.running.set_kubelet(name, running=False)
            confirm(cluster, lambda: "the kubelet still answers" if kubelet_answers(cluster, node) else None)
            yield


kubelet_restart = KubeletRestart()
