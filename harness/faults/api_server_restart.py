from collections.abc import Iterator

from harness.cluster import Cluster
from harness.faults.component_restart import CONTROLLERS, SCHEDULER, Canary, ComponentRestart
from harness.faults.fault import confirm, injected
from harness.faults.node_health import ailment
from harness.faults.reach import any_work
from harness.kube import ApiError, Unreachable
from harness.undo import Start


class ApiServerRestart(ComponentRestart):
    name = "api_server_restart"
    mix, _order = "main", 10
    component = "kube-apiserver"

    def inject(self, cluster: Cluster) -> Iterator[None]:
        """The cluster cannot be asked inside the block. It ends once the other components are back."""
        nodes = [node for node in cluster.workers() if not ailment(cluster, node)]
        canaries = [Canary(cluster, SCHEDULER), Canary(cluster, CONTROLLERS)]

        def still_answers() -> str | None:
            try:
                cluster.api.text("/readyz")
            except (Unreachable, ApiError):
                return None
            return "the API server still answers"

        def healed() -> str | None:
            troubles = [
                *(canary.silence() for canary in canaries),
                *(ailment(cluster, node) for node in nodes),
            ]
            return next(filter(None, troubles), None)

        with injected(
            cluster,
            "API server restart",
            self.component,
            undo=[Start("component", self.component)],
            healed=healed,
            _reach=any_work(cluster),
        ):
            cluster.running.set_component(self.component, running=False)
            confirm(cluster, still_answers)
            yield


api_server_restart = ApiServerRestart()
