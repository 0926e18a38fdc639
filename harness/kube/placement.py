"""What a pod's spec says about where it may run, and which nodes its selectors and tolerations allow."""

from harness.kube.nodes import taints_of
from harness.kube.objects import Json, dig, labels_of, name_of, namespace_of
from harness.kube.selectors import requirement_holds, selects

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


def host_ports(spec: Json) -> set[tuple[str, int]]:
    key = "containerPort" if spec.get("hostNetwork") else "hostPort"
    ports = [port for container in spec["containers"] for port in container.get("ports") or ()]
    return {(port.get("protocol", "TCP"), port[key]) for port in ports if port.get(key)}


def claim_names(spec: Json) -> list[str]:
    names = (dig(volume, "persistentVolumeClaim", "claimName") for volume in spec.get("volumes") or ())
    return [name for name in names if name]


def selects_node(spec: Json, node: Json) -> bool:
    labels = labels_of(node)
    return (
        spec.get("nodeName", name_of(node)) == name_of(node)
        and all(labels.get(key) == value for key, value in (spec.get("nodeSelector") or {}).items())
        and matches_any(node_terms(spec), node)
    )


def matches_any(terms: list[Json], node: Json) -> bool:
    return not terms or any(node_term_holds(term, node) for term in terms)


def node_term_holds(term: Json, node: Json) -> bool:
    """An empty term matches no node."""
    subjects = {"matchExpressions": labels_of(node), "matchFields": {"metadata.name": name_of(node)}}
    results = [
        requirement_holds(one, values) for key, values in subjects.items() for one in term.get(key) or ()
    ]
    return bool(results) and all(results)


def pod_term_selects(term: Json, holder: Json, other: Json) -> bool:
    """Whether a term of one pod is about another. A namespace selector is taken to match every namespace."""
    namespaces = term.get("namespaces") or [namespace_of(holder)]
    in_reach = "namespaceSelector" in term or namespace_of(other) in namespaces
    return in_reach and selects(term.get("labelSelector"), labels_of(other))


def tolerates(spec: Json, taint: Json) -> bool:
    return any(
        toleration.get("effect") in (None, "", taint["effect"])
        and toleration.get("key") in (None, "", taint["key"])
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
        for toleration in spec.get("tolerations") or ()
    )


def barring_taints(spec: Json, node: Json) -> list[Json]:
    hard = (taint for taint in taints_of(node) if taint["effect"] != "PreferNoSchedule")
    return [taint for taint in hard if not tolerates(spec, taint)]


def daemon_node(pod: Json) -> str | None:
    """The node for which a DaemonSet made this pod, bound or not."""
    fields = [each for term in node_terms(pod["spec"]) for each in term.get("matchFields") or ()]
    node: str | None = pod["spec"].get("nodeName") or (fields[0]["values"][0] if fields else None)
    return node
