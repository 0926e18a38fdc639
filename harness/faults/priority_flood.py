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
from harness.history import State
from harness.kube.builders import HIGH, PodOptions, replica_set
from harness.kube.pods import node_of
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
        with injected(cluster, "priority flood", f"{pods} pods", undo=undo):
            flood = namespace.create(replica_set(name, replicas=pods, **options))

            def all_tried(state: State) -> bool:
                return (
                    sum(bool(node_of(pod) or scheduler_verdict(pod)) for pod in pods_of(state, flood)) >= pods
                )

            confirm(cluster, that(f"the scheduler has decided on all {pods} pods", all_tried))
            yield

    def aim(self, at: Targets) -> AbstractContextManager[None]:
        return self(at.cluster, pods=4, slots=1)


priority_flood = PriorityFlood()
