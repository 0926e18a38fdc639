from collections.abc import Iterator
from typing import Literal

from harness.capability import Capability
from harness.cluster import Cluster
from harness.expect.objects import has, that
from harness.faults.fault import Fault, confirm, injected
from harness.faults.reach import Reach, is_subject, pods_on
from harness.history import State
from harness.kube.objects import Json, is_terminating, name_of
from harness.kube.pods import is_finished, node_of
from harness.model.node_filters import tolerates
from harness.undo import RemoveTaint


class Taint(Fault):
    name = "taint"
    needs = (Capability.CLUSTER_WIDE,)
    mix, _order = "main", 1

    def inject(
        self, cluster: Cluster, node: Json, *, effect: Literal["NoSchedule", "NoExecute"] = "NoExecute"
    ) -> Iterator[None]:
        """Taint a node. With NoExecute the block begins once each pod without a toleration is leaving."""
        name, key = name_of(node), f"kube-harness.test/fault-{cluster.run}"

        def must_leave(pod: Json) -> bool:
            tolerant = tolerates(pod["spec"], {"key": key, "effect": effect})
            return node_of(pod) == name and not (tolerant or is_terminating(pod) or is_finished(pod))

        def cleared(state: State) -> bool:
            return effect != "NoExecute" or not any(map(must_leave, state.all("Pod")))

        def turns_away(state: State) -> bool:
            waiting = (pod for pod in state.all("Pod") if not node_of(pod) and is_subject(cluster, pod))
            return any(not tolerates(pod["spec"], {"key": key, "effect": effect}) for pod in waiting)

        reach = (
            pods_on(cluster, node, must_leave, "pod that had to leave")
            if effect == "NoExecute"
            else Reach(turns_away, "no pod without a toleration needed a node meanwhile")
        )
        with injected(cluster, f"{effect} taint", name, undo=[RemoveTaint(name, key)], _reach=reach):
            cluster.taint(node, key, effect)
            confirm(
                cluster, has(node, spec={"taints": [{"key": key}]}) & that(f"the pods leave {name}", cleared)
            )
            yield


taint = Taint()
