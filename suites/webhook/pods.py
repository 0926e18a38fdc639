"""Reading, changing and comparing pods' resources."""

import copy

from harness import parse_quantity
from suites.objects import dig


def holders(pod):
    """Whatever has `resources`, by name."""
    spec = pod["spec"]
    return {one["name"]: one for one in (*spec.get("initContainers", ()), *spec["containers"])} | {
        "the pod": spec
    }


def amounts(pod, side="requests"):
    """As written, by container and resource."""
    return {
        (name, resource): str(amount)
        for name, holder in holders(pod).items()
        for resource, amount in (dig(holder, "resources", side) or {}).items()
    }


def figures(pod, side="requests"):
    return {place: parse_quantity(amount) for place, amount in amounts(pod, side).items()}


def changed_requests(before, after):
    old, new = figures(before), figures(after)
    return sorted(place for place in old | new if old.get(place) != new.get(place))


def in_words(pod, places):
    found = amounts(pod)
    return ", ".join(f"{name} {resource}={found.get((name, resource), 'none')}" for name, resource in places)


def quantity(figure, resource):
    if resource == "cpu":
        return f"{int(figure * 1000)}m"
    return str(int(figure)) if figure % 2**20 else f"{figure // 2**20}Mi"


def with_limits(pod, limits):
    """As the API server would show it: a limit with no request is the request too."""
    pod = copy.deepcopy(pod)
    known = holders(pod)
    for (name, resource), figure in limits.items():
        if name in known:
            resources = known[name].setdefault("resources", {})
            resources.setdefault("limits", {})[resource] = quantity(figure, resource)
            resources.setdefault("requests", {}).setdefault(resource, quantity(figure, resource))
    return pod


def differences(before, after, path="spec"):
    """The path of each field that differs. Values are shown only for resources: others may be secret."""
    if isinstance(before, list) and isinstance(after, list):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if isinstance(before, dict) and isinstance(after, dict):
        keys = before | after
        return [one for key in keys for one in differences(before.get(key), after.get(key), f"{path}.{key}")]
    if before == after or all(one in (None, {}, []) for one in (before, after)):
        return []
    if before is None or after is None:
        return [f"{path} is {'added' if before is None else 'removed'}"]
    if path.split(".")[-3:-1] in (["resources", "requests"], ["resources", "limits"]):
        same = parse_quantity(str(before)) == parse_quantity(str(after))
        return [] if same else [f"{path} goes from {before} to {after}"]
    return [f"{path} is changed"]
