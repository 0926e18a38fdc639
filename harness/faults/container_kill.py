from collections.abc import Iterator

from harness.capability import Capability
from harness.cluster import Cluster
from harness.errors import HarnessError
from harness.expect import Condition
from harness.expect.objects import that
from harness.faults.fault import Fault, confirm, injected
from harness.faults.reach import Reach
from harness.faults.targets import of_kind
from harness.history import State
from harness.kube.objects import Json, dig, is_terminating, name_of
from harness.kube.pods import containers_of


class ContainerKill(Fault):
    name = "container_kill"
    needs = (Capability.NODE_CONTROL, Capability.KUBELET)

    def inject(
        self, cluster: Cluster, pod: Json, *more: Json, container: str | None = None
    ) -> Iterator[None]:
        """Send SIGKILL to a container of each pod, by default the first. The pod stays, and its
        `restartPolicy` decides what follows. The block begins once the kubelet has reported each end.
        """
        pods = of_kind(self.name, (pod, *more), "Pod")
        cluster.recorder.catch_up()  # a container that has just ended must not pass for a victim
        state = cluster.state()
        victims = [
            (seen, status)
            for seen in filter(None, map(state.current, pods))
            if dig(status := _status(seen, container), "state", "running") and not is_terminating(seen)
        ]
        reach = Reach(lambda _: bool(victims), "none of those containers was running")
        with injected(cluster, "container kill", ", ".join(map(name_of, pods)), _reach=reach):
            for victim, status in victims:
                identity = status["containerID"].partition("://")[2]
                cluster.running.kill_container(victim["spec"]["nodeName"], identity)
            for victim, status in victims:
                confirm(cluster, _ended(victim, status))
            yield


def _status(pod: Json, container: str | None) -> Json:
    name, names = container or pod["spec"]["containers"][0]["name"], containers_of(pod["spec"])
    if all(one["name"] != name for one in names):
        known = ", ".join(one["name"] for one in names)
        raise HarnessError(f"{name_of(pod)} has no container {name!r}, only {known}")
    groups = (dig(pod, "status", key) or () for key in ("initContainerStatuses", "containerStatuses"))
    return next((one for group in groups for one in group if one["name"] == name), {})


def _ended(pod: Json, before: Json) -> Condition:
    def holds(state: State) -> bool:
        now = _status(state.last_seen(pod) or pod, before["name"])
        ends = (dig(now, key, "terminated", "containerID") for key in ("state", "lastState"))
        return before["containerID"] in ends

    return that(f"the container {before['name']} of {name_of(pod)} has ended", holds, pod)


container_kill = ContainerKill()
