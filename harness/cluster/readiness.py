"""What it means for a new object to be in effect."""

from harness.expect.condition import Condition, Observation
from harness.expect.objects import has
from harness.expect.pods import running
from harness.history.state import State
from harness.kube.objects import Json, dig, labels_of, namespace_of, title_of
from harness.kube.pods import is_ready
from harness.kube.selectors import selects

_WORKLOADS = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet")


def in_effect(obj: Json) -> Condition | None:
    """None for an object that counts as soon as it is stored."""
    if obj["kind"] == "Pod" or obj["kind"] in _WORKLOADS:
        return running(obj)
    if obj["kind"] == "PodDisruptionBudget":
        return counted(obj)
    if obj["kind"] == "ResourceQuota":
        hard = obj["spec"].get("hard") or {}
        return has(obj, status={"hard": hard}) & _usage_known(obj, set(hard))
    return None


def counted(budget: Json) -> Condition:
    """The controller has seen the budget as it is now, and every Ready pod under it."""

    def observe(state: State) -> Observation:
        seen = state.current(budget) or budget
        pods = state.all("Pod", namespace_of(budget))
        ready = sum(is_ready(pod) and selects(seen["spec"].get("selector"), labels_of(pod)) for pod in pods)
        if dig(seen, "status", "observedGeneration") != seen["metadata"]["generation"]:
            return Observation(False, "the disruption controller has not seen it")
        healthy = seen["status"]["currentHealthy"]
        return Observation(healthy == ready, f"it counts {healthy} healthy pods, and {ready} are Ready")

    return Condition(f"{title_of(budget)} has counted its pods", observe, (budget,))


def _usage_known(quota: Json, resources: set[str]) -> Condition:
    def observe(state: State) -> Observation:
        missing = resources - set(dig(state.current(quota), "status", "used") or ())
        return Observation(not missing, f"no usage for {', '.join(sorted(missing))}" if missing else "it has")

    return Condition("has counted its usage", observe, (quota,))
