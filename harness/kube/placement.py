"""What a pod's spec says about where it may run. `model/` has the rules that judge it."""

from harness.kube.objects import Json, dig

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def node_terms(spec: Json) -> list[Json]:
    """The required node affinity. Any one term is enough."""
    return dig(spec, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms") or []


def pod_terms(spec: Json, sense: str) -> list[Json]:
    """The required `podAffinity` or `podAntiAffinity`."""
    return dig(spec, "affinity", sense, REQUIRED) or []


def hard_spreads(spec: Json) -> list[Json]:
    constraints = spec.get("topologySpreadConstraints") or ()
    return [each for each in constraints if each["whenUnsatisfiable"] == "DoNotSchedule"]


def claim_names(spec: Json) -> list[str]:
    names = (dig(volume, "persistentVolumeClaim", "claimName") for volume in spec.get("volumes") or ())
    return [name for name in names if name]


def uses_volumes(spec: Json) -> bool:
    """Persistent ones, by a claim of its own or another's."""
    return any(one.keys() & {"persistentVolumeClaim", "ephemeral"} for one in spec.get("volumes") or ())


def in_group(spec: Json) -> bool:
    """Whether the pod is scheduled, and preempted, together with others."""
    return bool(spec.get("schedulingGroup") or spec.get("workloadRef"))


def daemon_node(pod: Json) -> str | None:
    """The node for which a DaemonSet made this pod, bound or not."""
    fields = [each for term in node_terms(pod["spec"]) for each in term.get("matchFields") or ()]
    node: str | None = pod["spec"].get("nodeName") or (fields[0]["values"][0] if fields else None)
    return node
