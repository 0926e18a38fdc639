"""The filters that look at the node alone: cordons, taints, selectors and node affinity."""

from harness.kube.nodes import CORDON_TAINT
from harness.kube.objects import Json, dig, labels_of
from harness.kube.placement import REQUIRED, barring_taints, node_term_holds, tolerates
from harness.kube.selectors import selects


def accepts(node: Json, pod: Json) -> bool:
    cordoned = dig(node, "spec", "unschedulable") and not tolerates(pod["spec"], CORDON_TAINT)
    return not cordoned and is_wanted(node, pod) and tolerates_taints(node, pod)


def is_wanted(node: Json, pod: Json) -> bool:
    spec = pod["spec"]
    terms = dig(spec, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms")
    return selects({"matchLabels": spec.get("nodeSelector")}, labels_of(node)) and (
        terms is None or any(node_term_holds(term, node) for term in terms)
    )


def tolerates_taints(node: Json, pod: Json) -> bool:
    return not barring_taints(pod["spec"], node)
