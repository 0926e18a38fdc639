"""Take a node past its hard eviction threshold, with a pod that the kubelet will not evict.

`by` is how far past. The kubelet evicts until it has won that much back, so it sets how many pods go.
"""

import secrets
from collections.abc import Iterator
from typing import ClassVar

from harness.cluster import Cluster
from harness.cluster.kubelet import Kubelet, sampling
from harness.cluster.pressure import SHORTAGES, Resource, action_to_cross, signs_of_pressure
from harness.expect.objects import has
from harness.faults.fault import Fault, confirm, injected, own_namespace
from harness.faults.reach import pods_on
from harness.kube.builders import pod
from harness.kube.objects import Json, name_of
from harness.kube.quantity import Quantity, parse_quantity
from harness.undo import Delete

_SECONDS_TO_FILL = 300  # using a node up takes CPU, of which a busy host gives the pod little


class Pressure(Fault):
    resource: ClassVar[Resource]

    def inject(self, cluster: Cluster, node: Json, *, by: Quantity | None = None) -> Iterator[None]:
        """A critical pod takes the node `by` so much past its hard threshold; by default, a quarter of it."""
        resource, name = self.resource, self.name.replace("_", " ").replace("pid", "PID")
        kubelet, namespace = Kubelet(cluster.api, name_of(node)), own_namespace(cluster)
        namespace.allow_system_classes()
        hog = pod(
            f"{resource}-hog-{secrets.token_hex(2)}",
            does=[action_to_cross(kubelet, resource, by=None if by is None else int(parse_quantity(by)))],
            priority="system-cluster-critical",
            grace=1,
            spec={"nodeName": name_of(node), "tolerations": [{"operator": "Exists"}]},
        )
        undo = [Delete("Pod", name_of(hog), namespace.name)]
        with (
            sampling(kubelet, cluster.recorder),
            injected(
                cluster,
                name,
                name_of(node),
                undo=undo,
                healed=lambda: "; ".join(signs_of_pressure(kubelet)),
                _reach=pods_on(cluster, node),
            ),
        ):
            namespace.create(hog)
            short = {"type": SHORTAGES[resource].condition, "status": "True"}
            confirm(cluster, has(node, status={"conditions": [short]}), within=_SECONDS_TO_FILL)
            yield
