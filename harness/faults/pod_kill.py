from collections.abc import Iterator

from harness.cluster import Cluster
from harness.expect.objects import gone
from harness.faults.fault import confirm, fault, injected
from harness.kube.objects import Json, name_of


@fault()
def pod_kill(cluster: Cluster, pod: Json, *more: Json) -> Iterator[None]:
    """Delete pods with one second's grace, heedless of budgets. Only their controllers can undo this."""
    victims = (pod, *more)
    if other := next((victim for victim in victims if victim["kind"] != "Pod"), None):
        raise TypeError(f"pod_kill takes pods, not a {other['kind']}: pass *namespace.pods(workload)")
    with injected(cluster, "pod kill", ", ".join(map(name_of, victims))):
        for victim in victims:
            cluster.api.delete(victim, grace=1, missing_ok=True)
        for victim in victims:
            confirm(cluster, gone(victim))
        yield
