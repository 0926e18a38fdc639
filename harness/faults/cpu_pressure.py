import secrets
from collections.abc import Iterator

from harness.capability import Capability
from harness.cluster import Cluster
from harness.errors import HarnessError
from harness.faults.fault import Fault, confirm, injected, own_namespace
from harness.faults.reach import pods_on
from harness.kube.builders import pod
from harness.kube.objects import Json, dig, name_of, uid_of
from harness.kube.stress import burn_cpu
from harness.undo import Delete

_SIGN_NANOSECONDS = 200_000_000  # far more than it takes to start a container


class CpuPressure(Fault):
    name = "cpu_pressure"
    needs = (
        Capability.KUBELET,
        Capability.CLUSTER_WIDE,
    )
    mix, _order = "lesser", 3

    def inject(self, cluster: Cluster, node: Json, *, cores: int = 1, limit: int = 600) -> Iterator[None]:
        """Keep so many of a node's cores busy, for at most `limit` seconds. Nothing is evicted for CPU."""
        if cores < 1:
            raise HarnessError(f"CPU pressure needs at least one core, not {cores}")
        namespace, name = own_namespace(cluster), f"cpu-hog-{secrets.token_hex(2)}"
        spec = {"nodeName": name_of(node)}
        manifest = pod(name, does=[burn_cpu(cores=cores, seconds=limit)], grace=1, spec=spec)
        with injected(
            cluster,
            "CPU pressure",
            name_of(node),
            undo=[Delete("Pod", name, namespace.name)],
            _reach=pods_on(cluster, node),
        ):
            hog = namespace.create(manifest)

            def idle() -> str | None:
                pods = cluster.api.request("GET", f"/api/v1/nodes/{name_of(node)}/proxy/stats/summary")[
                    "pods"
                ]
                figures = next((one for one in pods or () if one["podRef"]["uid"] == uid_of(hog)), None)
                used = dig(figures, "cpu", "usageCoreNanoSeconds") or 0
                return f"{name} has used next to no CPU" if used < _SIGN_NANOSECONDS else None

            confirm(cluster, idle)
            yield


cpu_pressure = CpuPressure()
