"""The filters that look at the node alone: cordons, taints, selectors and node affinity."""

from harness.kube.objects import Json, dig, labels_of, name_of
from harness.kube.selectors import requirement_holds, selects

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


def accepts(node: Json, pod: Json) -> bool:
    cordoned = dig(node, "spec", "unschedulable") and not _tolerated(_CORDON, pod)
    return not cordoned and is_wanted(node, pod) and tolerates_taints(node, pod)


def is_wanted(node: Json, pod: Json) -> bool:
    spec = pod["spec"]
    terms = dig(spec, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms")
    return selects({"matchLabels": spec.get("nodeSelector")}, labels_of(node)) and (
        terms is None or any(_term_holds(term, node) for term in terms)
    )


def tolerates_taints(node: Json, pod: Json) -> bool:
    taints = dig(node, "spec", "taints") or ()
    return all(_tolerated(taint, pod) for taint in taints if taint["effect"] != "PreferNoSchedule")


def _term_holds(term: Json, node: Json) -> bool:
    subjects = {"matchExpressions": labels_of(node), "matchFields": {"metadata.name": name_of(node)}}
    results = [
        requirement_holds(one, values) for key, values in subjects.items() for one in term.get(key) or ()
    ]
    return bool(results) and all(results)


def _tolerated(taint: Json, pod: Json) -> bool:
    return any(
        one.get("effect") in (None, "", taint["effect"])
        and one.get("key") in (None, "", taint["key"])
        and (one.get("operator") == "Exists" or one.get("value", "") == taint.get("value", ""))
        for one in pod["spec"].get("tolerations") or ()
    )
