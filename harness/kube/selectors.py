"""Label selectors."""

from collections.abc import Mapping

from harness.kube.objects import Json, dig


def selects(selector: Json | None, labels: Mapping[str, str]) -> bool:
    """Whether a LabelSelector matches. An empty one matches everything, a missing one nothing."""
    if selector is None:
        return False
    return all(
        labels.get(key) == value for key, value in (selector.get("matchLabels") or {}).items()
    ) and all(
        requirement_holds(requirement, labels) for requirement in selector.get("matchExpressions") or ()
    )


def selector_terms(selector: Json | None) -> list[Json]:
    """A label selector as a list of requirements."""
    labels = dig(selector, "matchLabels") or {}
    plain = [{"key": key, "operator": "In", "values": [value]} for key, value in labels.items()]
    return plain + (dig(selector, "matchExpressions") or [])


def requirement_holds(requirement: Json, labels: Mapping[str, str]) -> bool:
    """Whether one entry of `matchExpressions`, for pods or for nodes, is met."""
    value = labels.get(requirement["key"])
    values = requirement.get("values") or []
    match requirement["operator"]:
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case "Gt" | "Lt" as operator:
            if value is None or not value.removeprefix("-").isdecimal():
                return False
            return int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0])
        case operator:
            raise ValueError(f"unknown selector operator {operator!r}")
