from collections.abc import Iterator

from harness.cluster import Cluster
from harness.cluster.guards import guard_change
from harness.errors import HarnessError
from harness.expect.objects import that
from harness.expect.pods import pods_of
from harness.faults.fault import Fault, confirm, injected
from harness.faults.reach import Reach
from harness.faults.targets import is_live, of_kind
from harness.history import State
from harness.kube.objects import Json, has_condition, name_of, namespace_of
from harness.kube.pods import is_finished, is_ready
from harness.undo import Patch


class WorkloadScale(Fault):
    name = "workload_scale"

    def inject(self, cluster: Cluster, workload: Json, *, to: int) -> Iterator[None]:
        """Give a workload so many replicas, and its own number again afterwards. The block begins once it
        has that many pods, Ready or not, or admission has refused one.
        """
        of_kind(self.name, [workload], "Deployment", "StatefulSet", "ReplicaSet")
        if to < 0:
            raise HarnessError(f"a workload cannot have {to} replicas")
        guard_change(cluster, workload)
        workload, name = cluster.api.refresh(workload), name_of(workload)
        replicas = workload["spec"]["replicas"]
        cluster.recorder.include(workload["kind"])
        cluster.recorder.catch_up()
        before = list(filter(is_live, pods_of(cluster.state(), workload)))

        def count(state: State) -> int:
            return sum(not is_finished(pod) for pod in pods_of(state, workload))

        def is_refused(state: State) -> bool:
            if workload["kind"] == "StatefulSet":  # it has no such condition
                return to > replicas and bool(state.events(workload, "FailedCreate"))
            return to > replicas and has_condition(state.last_seen(workload) or workload, "ReplicaFailure")

        def healed() -> str | None:
            cluster.recorder.catch_up()
            pods = list(filter(is_live, pods_of(cluster.state(), workload)))
            ready, wanted = sum(map(is_ready, pods)), min(replicas, sum(map(is_ready, before)))
            is_back = len(pods) <= replicas and ready >= wanted
            return (
                None
                if is_back
                else f"{name} asks for {replicas} pods, and has {len(pods)} with {ready} Ready"
            )

        with injected(
            cluster,
            "workload scale",
            f"{name} to {to}",
            undo=[Patch(workload["kind"], name, {"spec": {"replicas": replicas}}, namespace_of(workload))],
            healed=healed,
            _reach=Reach(
                lambda state: to != replicas and (count(state) != len(before) or is_refused(state)),
                "no pod was added, removed or refused",
            ),
        ):
            cluster.api.patch(workload, {"spec": {"replicas": to}})
            confirm(
                cluster,
                that(f"{name} has {to} pods", lambda now: count(now) == to or is_refused(now), workload),
            )
            yield


workload_scale = WorkloadScale()
