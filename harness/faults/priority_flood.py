import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Unpack

from harness.capability import Capability
from harness.cluster import Cluster
from harness.errors import HarnessError
from harness.expect.objects import that
from harness.expect.pods import pods_of
from harness.expect.scheduling import scheduler_verdict
from harness.faults.fault import Fault, Targets, confirm, injected, own_namespace
from harness.faults.reach import Reach, is_subject
from harness.history import State
from harness.kube.builders import HIGH, PodOptions, replica_set
from harness.kube.objects import Json, condition_of, labels_of
from harness.kube.pods import PREEMPTION, disruption_of, effective_resources, node_of
from harness.undo import Delete, DeleteAll

_MOST_PODS = 1000


class PriorityFlood(Fault):
    name = "priority_flood"
    needs = (Capability.CLUSTER_WIDE,)
    mix, _order = "lesser", 1

    def inject(self, cluster: Cluster, *, pods: int, **options: Unpack[PodOptions]) -> Iterator[None]:
        """Ask for many pods at once, at HIGH priority unless told otherwise. The options are those of `pod`.

        The block begins once each of them has a node or has been turned down.
        """
        if not 0 < pods <= _MOST_PODS:
            raise HarnessError(f"a flood has 1 to {_MOST_PODS} pods, not {pods}")
        options.setdefault("priority", HIGH)
        options.setdefault("grace", 1)
        namespace, name = own_namespace(cluster), f"flood-{secrets.token_hex(2)}"
        undo = [DeleteAll("Pod", namespace.name, f"app={name}"), Delete("ReplicaSet", name, namespace.name)]

        def competes(state: State) -> bool:
            ours = [pod for pod in state.all("Pod", namespace.name) if labels_of(pod).get("app") == name]
            return _compete(ours, [pod for pod in state.all("Pod") if is_subject(cluster, pod)])

        reach = Reach(competes, "it competed with no other pod for room")
        with injected(cluster, "priority flood", f"{pods} pods", undo=undo, _reach=reach):
            flood = namespace.create(replica_set(name, replicas=pods, **options))

            def all_tried(state: State) -> bool:
                return (
                    sum(bool(node_of(pod) or scheduler_verdict(pod)) for pod in pods_of(state, flood)) >= pods
                )

            confirm(cluster, that(f"the scheduler has decided on all {pods} pods", all_tried))
            yield

    def aim(self, at: Targets) -> AbstractContextManager[None]:
        return self(at.cluster, pods=4, slots=1)


def _compete(flood: list[Json], others: list[Json]) -> bool:
    """One side has preempted, or lacks a resource that the other side holds."""

    def starved(side: list[Json], rivals: list[Json]) -> bool:
        verdicts = {condition_of(pod, "PodScheduled").get("message") for pod in side} - {None}
        if not verdicts:
            return False
        held = {name for pod in rivals if node_of(pod) for name in effective_resources(pod["spec"])}
        words = [f"Insufficient {name}" for name in held] + ["Too many pods"] * any(map(node_of, rivals))
        return any(one in str(verdict) for one in words for verdict in verdicts)

    preempted = any(disruption_of(pod) == PREEMPTION for pod in others)
    return bool(flood) and (preempted or starved(flood, others) or starved(others, flood))


priority_flood = PriorityFlood()
