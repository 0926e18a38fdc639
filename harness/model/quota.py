"""What a pod costs a ResourceQuota."""

from fractions import Fraction

from harness.kube.objects import Json, dig
from harness.kube.placement import pod_terms
from harness.kube.pods import containers_of, effective_resources, held_spec, is_finished
from harness.kube.quantity import Amounts, parse_amounts
from harness.kube.selectors import requirement_holds

COUNTED_UNTIL_GONE = "count/pods"
_BARE = ("cpu", "memory", "ephemeral-storage", "hugepages-")  # these may be named without `requests.`


def charge(pod: Json) -> Amounts:
    """The pod's usage, under every name by which a quota may limit it."""
    usage = {COUNTED_UNTIL_GONE: Fraction(1)}
    if is_finished(pod):
        return usage
    usage["pods"] = Fraction(1)
    spec = held_spec(pod)
    for resource, amount in effective_resources(spec).items():
        usage[f"requests.{resource}"] = amount
        if resource.startswith(_BARE) and "/" not in resource:
            usage[resource] = amount
    for resource, amount in effective_resources(spec, "limits").items():
        if resource in _BARE:
            usage[f"limits.{resource}"] = amount
    return usage


def is_about_pods(name: str) -> bool:
    """Whether `charge` is all that counts under this name."""
    plain = name in ("pods", COUNTED_UNTIL_GONE, *_BARE)
    return plain or (name.startswith(("requests.", "limits.", "hugepages-")) and name != "requests.storage")


def exceeded(quota: Json, cost: Amounts, count: int = 1) -> Amounts:
    """The usage with so many more objects of this cost, wherever that passes the ceiling."""
    hard, used = (parse_amounts(dig(quota, "status", key)) for key in ("hard", "used"))
    totals = {key: used.get(key, Fraction()) + count * cost[key] for key in hard if cost.get(key)}
    return {key: total for key, total in totals.items() if total > hard[key]}


def in_scope(quota: Json, pod: Json) -> bool:
    scopes = [{"scopeName": name, "operator": "Exists"} for name in dig(quota, "spec", "scopes") or ()]
    scopes += dig(quota, "spec", "scopeSelector", "matchExpressions") or ()
    return all(_matches(scope, pod["spec"]) for scope in scopes)


def _matches(scope: Json, spec: Json) -> bool:
    name: str = scope["scopeName"]
    match name:
        case "Terminating" | "NotTerminating":
            return ("activeDeadlineSeconds" in spec) == (name == "Terminating")
        case "BestEffort" | "NotBestEffort":
            return _is_best_effort(spec) == (name == "BestEffort")
        case "PriorityClass":
            named = {"class": spec["priorityClassName"]} if spec.get("priorityClassName") else {}
            return requirement_holds(scope | {"key": "class"}, named)
        case "CrossNamespacePodAffinity":
            return _looks_across_namespaces(spec)
    return False  # a scope for other objects than pods


def _is_best_effort(spec: Json) -> bool:
    return not any(
        parse_amounts(dig(holder, "resources", side)).get(resource)
        for holder in (spec, *containers_of(spec))
        for side in ("requests", "limits")
        for resource in ("cpu", "memory")
    )


def _looks_across_namespaces(spec: Json) -> bool:
    terms: list[Json] = []
    for sense in ("podAffinity", "podAntiAffinity"):
        terms += pod_terms(spec, sense)
        preferred = dig(spec, "affinity", sense, "preferredDuringSchedulingIgnoredDuringExecution") or ()
        terms += [weighted["podAffinityTerm"] for weighted in preferred]
    return any(term.get("namespaces") or "namespaceSelector" in term for term in terms)
