from collections.abc import Iterator
from datetime import UTC, datetime

from harness.cluster import Cluster
from harness.cluster.guards import guard_change
from harness.errors import HarnessError
from harness.expect import Expect
from harness.expect.objects import gone
from harness.expect.pods import pods_of, running
from harness.faults.fault import Fault, injected
from harness.faults.reach import Reach
from harness.faults.targets import is_live, of_kind
from harness.kube.objects import Json, dig, name_of, title_of
from harness.kube.pods import RESTARTED_AT


class WorkloadRestart(Fault):
    name = "workload_restart"

    def inject(self, cluster: Cluster, workload: Json, *more: Json, within: float = 120) -> Iterator[None]:
        """Replace the pods of workloads, as `kubectl rollout restart` does. The block begins once the old
        pods are gone and the new ones Ready; a rollout that takes longer than `within` fails the test.
        """
        __tracebackhide__ = True
        given = of_kind(self.name, (workload, *more), "Deployment", "StatefulSet", "DaemonSet")
        workloads = list(map(cluster.api.refresh, given))
        for one in workloads:
            guard_change(cluster, one)
            strategy = one["spec"].get("updateStrategy")
            held = dig(strategy, "type") == "OnDelete" or dig(strategy, "rollingUpdate", "partition")
            if held or one["spec"].get("paused"):
                raise HarnessError(
                    f"{title_of(one)} is paused, has a partition or updates OnDelete, "
                    "so a restart would not replace its pods: use pod_kill"
                )
            cluster.recorder.include(one["kind"])
        cluster.recorder.catch_up()
        old = [pod for one in workloads for pod in pods_of(cluster.state(), one) if is_live(pod)]
        mark = {"annotations": {RESTARTED_AT: datetime.now(UTC).isoformat()}}
        reach = Reach(lambda _: bool(old), "there was no pod to replace")
        with injected(cluster, "workload restart", ", ".join(map(name_of, workloads)), _reach=reach):
            for one in workloads:
                cluster.api.patch(one, {"spec": {"template": {"metadata": mark}}})
            for condition in (*map(running, workloads), *map(gone, old)) if old else ():
                Expect(cluster.recorder).eventually(condition, within=within)
            yield


workload_restart = WorkloadRestart()
