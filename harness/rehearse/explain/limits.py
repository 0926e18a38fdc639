"""The part of LimitRanges in a refusal. The API's messages name neither the range nor the container."""

import math
from collections.abc import Collection
from fractions import Fraction

from harness.kube.objects import Json, name_of, namespace_of
from harness.kube.quantity import format_quantity, parse_quantity
from harness.model import limit_ranges
from harness.model.limit_ranges import Breach, Slot
from harness.patches import Edit
from harness.rehearse.explain.edits import container_edit, patch
from harness.rehearse.explain.words import Explanation
from harness.rehearse.simulation.view import View
from harness.wording import listed

Sources = dict[Slot, str]  # the LimitRange that fills each figure


def default_sources(view: View, admitted: Json, resources: Collection[str]) -> str:
    """A remark on requests that nobody wrote, to follow the figure."""
    filled = limit_ranges.defaulted(admitted)
    sources = {
        slot: name_of(limit_range)
        for limit_range in (view.all("LimitRange", namespace_of(admitted)) if filled else ())
        for slot in limit_ranges.defaults(admitted, limit_range).keys() & filled
    }
    return source_remark(sources, [f"requests.{resource}" for resource in resources])


def source_remark(sources: Sources, names: Collection[str]) -> str:
    """`names` are as in a quota: `cpu`, `requests.cpu`, `limits.memory`."""
    slots = sorted(
        slot
        for slot in sources
        if f"{slot.side}.{slot.resource}" in names or (slot.side == "requests" and slot.resource in names)
    )
    if not slots:
        return ""
    ranges, containers = listed(sources[slot] for slot in slots), listed(slot.container for slot in slots)
    return f" (the default of LimitRange {ranges} for container {containers})"


def explain_bounds(view: View, refused: Json) -> Explanation | None:
    pod, sources = limit_ranges.with_defaults(refused, view.all("LimitRange", namespace_of(refused)))
    causes, fixes, edits = [], [], []
    for limit_range in view.all("LimitRange", namespace_of(pod)):
        for breach in limit_ranges.out_of_bounds(pod, limit_range):
            own = {
                slot: name
                for slot, name in sources.items()
                if breach.subject == f"container {slot.container}"
            }
            remark = source_remark(own, [breach.resource, f"limits.{breach.resource}"])
            causes.append(
                f"LimitRange {name_of(limit_range)} sets {breach.resource} {breach.rule}, "
                f"and {breach.subject} has {breach.found}{remark}."
            )
            fixes.append(_fix(breach))
            edits += _within_bounds(pod, breach)
    if not causes:
        return None
    return Explanation(
        " ".join(causes), listed(fixes), patches=(patch(listed(fixes), *edits),) if edits else ()
    )


def _within_bounds(pod: Json, breach: Breach) -> list[Edit]:
    """A bound on the whole pod can be met in too many ways to choose one."""
    (rule, text), (what, name) = breach.rule.split(), breach.subject.split()
    bound, figures = parse_quantity(text), limit_ranges.figures(pod)
    now = {side: figures.get(Slot(name, side, breach.resource)) for side in ("requests", "limits")}
    if rule == "maxLimitRequestRatio":
        ceiling = (now["requests"] or 0) * bound
        wanted = {"limits": Fraction(math.floor(ceiling * 1000), 1000)} if ceiling else {}
    else:
        within, required = (max, "requests") if rule == "min" else (min, "limits")
        wanted = {
            side: within(amount or bound, bound) for side, amount in now.items() if amount or side == required
        }
    return [
        container_edit(
            pod, name, "resources", side, breach.resource, to=format_quantity(amount, breach.resource)
        )
        for side, amount in wanted.items()
        if what == "container" and amount != now[side]
    ]


def _fix(breach: Breach) -> str:
    rule, bound = breach.rule.split()
    aim = {
        "min": f"a request and limit of at least {bound}",
        "max": f"a request and limit of at most {bound}",
        "maxLimitRequestRatio": f"a limit of at most {float(parse_quantity(bound)):g} times its request",
    }[rule]
    return f"for {breach.resource}, give {breach.subject} {aim}"


def explain_default_limit(view: View, refused: Json) -> Explanation | None:
    """A default limit below a written request makes a valid pod invalid."""
    pod, sources = limit_ranges.with_defaults(refused, view.all("LimitRange", namespace_of(refused)))
    figures = limit_ranges.figures(pod)
    for slot, limit_range in sorted(sources.items()):
        request = figures.get(slot._replace(side="requests"), Fraction())
        if slot.side == "limits" and request > figures[slot]:
            asked, limit = (format_quantity(amount, slot.resource) for amount in (request, figures[slot]))
            change = container_edit(pod, slot.container, "resources", "limits", slot.resource, to=asked)
            return Explanation(
                f"Container {slot.container} requests {slot.resource} {asked} and names no limit, "
                f"so LimitRange {limit_range} gives it the default limit of {limit}, "
                "which is below the request.",
                f"give container {slot.container} limits.{slot.resource} of at least {asked}",
                patches=(patch(f"give container {slot.container} limits.{slot.resource} {asked}", change),),
            )
    return None


def explain_claim_bounds(view: View, claim: Json, message: str) -> Explanation:
    ranges = [
        name_of(limit_range)
        for limit_range in view.all("LimitRange", namespace_of(claim))
        if any(entry["type"] == "PersistentVolumeClaim" for entry in limit_range["spec"]["limits"])
    ]
    cause = f"LimitRange {listed(ranges)} refuses PersistentVolumeClaim {name_of(claim)}: {message}."
    return Explanation(cause, "request storage within that bound")
