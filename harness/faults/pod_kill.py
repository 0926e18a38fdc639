from collections.abc import Iterator
from contextlib import AbstractContextManager

from harness.cluster import Cluster
from harness.expect.objects import gone
from harness.expect.pods import pods_of
from harness.faults.fault import Fault, Targets, confirm, injected
from harness.faults.reach import Reach
from harness.history import State
from harness.kube.objects import Json, is_terminating, name_of
from harness.kube.pods import is_finished, is_ready


class PodKill(Fault):
    name = "pod_kill"
    mix, _order = "lesser", 0

    def inject(self, cluster: Cluster, pod: Json, *more: Json) -> Iterator[None]:
        """Delete pods with one second's grace, heedless of budgets. Only their controllers can undo this."""
        victims = (pod, *more)
        if other := next((victim for victim in victims if victim["kind"] != "Pod"), None):
            raise TypeError(f"pod_kill takes pods, not a {other['kind']}: pass *namespace.pods(workload)")

        def any_lives(state: State) -> bool:
            seen = filter(None, map(state.current, victims))
            return any(not (is_terminating(one) or is_finished(one)) for one in seen)

        cluster.recorder.catch_up()  # a pod that has just ended must not pass for a victim
        reach = Reach(any_lives, "each pod had ended or was leaving already")
        with injected(cluster, "pod kill", ", ".join(map(name_of, victims)), _reach=reach):
            for victim in victims:
                cluster.api.delete(victim, grace=1, missing_ok=True)
            for victim in victims:
                confirm(cluster, gone(victim))
            yield

    def aim(self, at: Targets) -> AbstractContextManager[None]:
        pods = sorted(filter(is_ready, pods_of(at.cluster.state(), at.workload)), key=name_of)
        return self(at.cluster, pods[at.pick % len(pods)])


pod_kill = PodKill()
