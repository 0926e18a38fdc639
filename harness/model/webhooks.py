"""Which new pods an admission webhook is called for."""

from collections.abc import Mapping

from harness.kube.objects import Json
from harness.kube.selectors import requirement_holds, selector_terms, selects

NAME_LABEL = "kubernetes.io/metadata.name"
_POD_CREATION = {"operations": {"CREATE", "*"}, "apiGroups": {"", "*"}, "resources": {"pods", "*", "*/*"}}


def sees_pod_creation(webhook: Json) -> bool:
    return any(
        rule.get("scope") != "Cluster"
        and all(values & set(rule.get(key, ())) for key, values in _POD_CREATION.items())
        for rule in webhook.get("rules", ())
    )


def may_cover_namespace(webhook: Json, name: str) -> bool:
    """As far as the name tells, which is the one label of a namespace that is known without reading it."""
    terms = (term for term in selector_terms(webhook.get("namespaceSelector")) if term["key"] == NAME_LABEL)
    return all(requirement_holds(term, {NAME_LABEL: name}) for term in terms)


def selects_labels(webhook: Json, labels: Mapping[str, str]) -> bool:
    return selects(webhook.get("objectSelector", {}), labels)
