"""The public door to the rules of preemption. It weighs requests, priorities, start times and budgets."""

import math
from collections.abc import Sequence
from datetime import datetime

from harness.kube.objects import Json, dig, labels_of, name_of, namespace_of
from harness.kube.pods import effective_resources, held_spec, node_of, priority_of
from harness.kube.quantity import Amounts, parse_amounts
from harness.kube.selectors import selects
from harness.model.placement import advises_scheduler
from harness.model.preemption import Site, predict
from harness.model.reprieve import Resident
from harness.model.versions import DEFAULT, Rule, Version, holds


def predict_preemption(
    pod: Json, objects: Sequence[Json], version: Version = DEFAULT
) -> list[tuple[str, frozenset[str]]]:
    """Each node that the pod may get, with the names of its victims there. Empty if it must wait. It weighs
    only requests, priorities, start times and budgets, and names one of several like victims.
    """
    sites = sites_for(pod, objects, version)
    free = [(site.name, frozenset[str]()) for site in sites if site.fits]
    return free or [(outcome.node, outcome.ids) for outcome in predict(sites, priority_of(pod))]


def sites_for(pod: Json, objects: Sequence[Json], version: Version = DEFAULT) -> list[Site]:
    nodes, pods, budgets = (
        [obj for obj in objects if obj["kind"] == kind] for kind in ("Node", "Pod", "PodDisruptionBudget")
    )
    wanted = {resource: amount for resource, amount in effective_resources(pod["spec"]).items() if amount}
    allowed = {f"{namespace_of(one)}/{name_of(one)}": one["status"]["disruptionsAllowed"] for one in budgets}

    def thousandths(amounts: Amounts, less: int = 0) -> tuple[int, ...]:
        return tuple(int(1000 * (amounts.get(name, 0) - less * amount)) for name, amount in wanted.items())

    def resident(one: Json) -> Resident:
        started = dig(one, "status", "startTime")
        covering = (
            key
            for key, budget in zip(allowed, budgets, strict=True)
            if namespace_of(budget) == namespace_of(one)
            and advises_scheduler(budget, version)
            and (labels_of(one) or holds(Rule.EMPTY_BUDGET_SELECTOR, version))
            and selects(budget["spec"].get("selector"), labels_of(one))
        )
        since = datetime.fromisoformat(started).timestamp() if started else math.inf
        takes = thousandths(effective_resources(held_spec(one)))
        return Resident(name_of(one), priority_of(one), since, takes, frozenset(covering))

    return [
        Site(
            name_of(node),
            thousandths(parse_amounts(node["status"]["allocatable"]), less=1),
            tuple(resident(one) for one in pods if node_of(one) == name_of(node)),
            allowed,
        )
        for node in nodes
    ]
