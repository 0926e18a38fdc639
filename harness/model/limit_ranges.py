"""The defaults and bounds that a LimitRange gives a pod."""

import copy
import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple

from harness.kube.objects import Json, dig, name_of
from harness.kube.pods import containers_of, effective_resources
from harness.kube.quantity import Amounts, format_quantity, parse_amounts

_ANNOTATION = "kubernetes.io/limit-ranger"
_CLAUSE = re.compile(r"(?P<resources>[^;:]+) (?P<side>request|limit) for (?:init )?container (?P<name>[^;]+)")
# The fields of a range that fill each side. The last one that is written wins, as when a range is stored.
_DEFAULTS = {"requests": ("min", "max", "default", "defaultRequest"), "limits": ("max", "default")}


class Slot(NamedTuple):
    """One figure of one container."""

    container: str
    side: str  # requests or limits
    resource: str


class Breach(NamedTuple):
    subject: str
    resource: str
    rule: str
    found: str


def figures(pod: Json) -> dict[Slot, Fraction]:
    return {
        Slot(container["name"], side, resource): amount
        for container in containers_of(pod["spec"])
        for side in _DEFAULTS
        for resource, amount in parse_amounts(dig(container, "resources", side)).items()
    }


def defaults(pod: Json, limit_range: Json) -> dict[Slot, Fraction]:
    """What the range would put into each slot that the pod's author left empty."""
    return {
        Slot(container["name"], side, resource): amount
        for entry in _entries(limit_range, "Container")
        for container in containers_of(pod["spec"])
        for side, fields in _DEFAULTS.items()
        for field in fields
        for resource, amount in parse_amounts(entry.get(field)).items()
    }


def with_defaults(pod: Json, limit_ranges: Iterable[Json]) -> tuple[Json, dict[Slot, str]]:
    """A pod or template as admission completes it, and the name of the range that filled each slot."""
    pod, sources = copy.deepcopy(pod), {}
    containers = {container["name"]: container for container in containers_of(pod["spec"])}
    for container in containers.values():
        limits, requests = (dig(container, "resources", side) or {} for side in ("limits", "requests"))
        container["resources"] = {"limits": limits, "requests": limits | requests}
    for limit_range in limit_ranges:
        for slot, amount in defaults(pod, limit_range).items():
            stated = containers[slot.container]["resources"][slot.side]
            if slot.resource not in stated:
                stated[slot.resource] = format_quantity(amount, slot.resource)
                sources[slot] = name_of(limit_range)
    return pod, sources


def defaulted(pod: Json) -> set[Slot]:
    """The slots that the admission plugin says it filled."""
    return {
        Slot(clause["name"], f"{clause['side']}s", resource.strip())
        for clause in _CLAUSE.finditer(dig(pod, "metadata", "annotations", _ANNOTATION) or "")
        for resource in clause["resources"].split(",")
    }


def out_of_bounds(pod: Json, limit_range: Json) -> Iterator[Breach]:
    spec = pod["spec"]
    for entry in _entries(limit_range, "Container"):
        for container in containers_of(spec):
            requests, limits = (parse_amounts(dig(container, "resources", side)) for side in _DEFAULTS)
            yield from _breaches(f"container {container['name']}", entry, requests, limits)
    for entry in _entries(limit_range, "Pod"):
        own = spec | {"overhead": None}  # which a range does not count
        yield from _breaches("the pod", entry, effective_resources(own), effective_resources(own, "limits"))


def _entries(limit_range: Json, type_: str) -> list[Json]:
    return [entry for entry in dig(limit_range, "spec", "limits") or () if entry["type"] == type_]


def _breaches(subject: str, entry: Json, requests: Amounts, limits: Amounts) -> Iterator[Breach]:
    for rule in ("min", "max", "maxLimitRequestRatio"):
        for resource, bound in parse_amounts(entry.get(rule)).items():
            request, limit = requests.get(resource), limits.get(resource)
            if not _holds(rule, bound, request, limit):
                found = f"request {show(request, resource)}, limit {show(limit, resource)}"
                yield Breach(subject, resource, f"{rule} {entry[rule][resource]}", found)


def _holds(rule: str, bound: Fraction, request: Fraction | None, limit: Fraction | None) -> bool:
    stated = [amount for amount in (request, limit) if amount is not None]
    if rule == "min":
        return request is not None and min(stated) >= bound
    if rule == "max":
        return limit is not None and max(stated) <= bound
    return bool(request and limit and limit / request <= bound)


def show(amount: Fraction | None, resource: str) -> str:
    return "none" if amount is None else format_quantity(amount, resource)
