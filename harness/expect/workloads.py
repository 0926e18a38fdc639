"""How many pods a workload asks for, and whether its rollout is done."""

from harness.kube.objects import Json, dig


def replicas_of(workload: Json) -> int | None:
    if workload["kind"] == "DaemonSet":
        return dig(workload, "status", "desiredNumberScheduled") or None
    spec = workload["spec"]
    at_once = spec.get("replicas", spec.get("parallelism", 1))
    return int(min(at_once, spec.get("completions", at_once)))


def unfinished_rollout(workload: Json, *, ready_too: bool) -> str | None:
    """In words, if old pods may be standing in for new ones.

    This reads only the controller's status, which is of one moment. The pods arrive on another watch.
    """
    kind, spec, status = workload["kind"], workload["spec"], workload.get("status", {})
    if kind not in ("Deployment", "StatefulSet", "DaemonSet") or workload["metadata"]["generation"] == 1:
        return None
    if spec.get("paused") or dig(spec, "updateStrategy", "type") == "OnDelete":
        return None
    if status.get("observedGeneration", 0) < workload["metadata"]["generation"]:
        return "its controller has not seen the last change"
    fields = (
        ("desiredNumberScheduled", "updatedNumberScheduled", "numberReady")
        if kind == "DaemonSet"
        else ("replicas", "updatedReplicas", "readyReplicas")
    )
    total, updated, ready = (status.get(field, 0) for field in fields)
    total = max(total, replicas_of(workload) or 0)
    held_back = dig(spec, "updateStrategy", "rollingUpdate", "partition") or 0
    if updated >= total - held_back and (ready >= total or not ready_too):
        return None
    return f"its controller counts {updated} of {total} pods updated, and {ready} Ready"
