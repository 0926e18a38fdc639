"""Budgets that block a drain, and budgets that a step broke."""

from collections.abc import Iterator, Mapping

from harness.kube.nodes import HOSTNAME
from harness.kube.objects import Json, Ref, controller_of, dig, labels_of, name_of, namespace_of
from harness.kube.pods import PREEMPTION, TAINT_EVICTION, disruption_of, is_ready, node_of, priority_of
from harness.model.budgets import counts_replicas, disruptions_allowed
from harness.model.controllers import workload_status
from harness.model.node_filters import selects_node
from harness.patches import Edit, Patch
from harness.rehearse.explain.edits import (
    edit,
    more_nodes,
    more_replicas,
    patch,
    rolling,
    spreading,
)
from harness.rehearse.explain.pending import explain_pending
from harness.rehearse.explain.words import Explanation
from harness.rehearse.inputs.manifest import template_labels
from harness.rehearse.simulation.bookkeeping import unscalable_pods
from harness.rehearse.simulation.view import View
from harness.wording import counted, listed

_MOST_REPLICAS_TRIED = 1000


def minimum_of(budget: Json) -> int:
    return int(dig(budget, "status", "desiredHealthy") or 0)


def arithmetic(budget: Json) -> str:
    spec, expected, minimum = budget["spec"], budget["status"]["expectedPods"], minimum_of(budget)
    if isinstance(floor := spec.get("minAvailable"), str):
        return f"minAvailable {floor} of {counted(expected, 'pod')} rounds up to {minimum}"
    if floor is not None:
        return f"minAvailable is {floor}"
    return (
        f"maxUnavailable {spec['maxUnavailable']} of {counted(expected, 'pod')} leaves a minimum of {minimum}"
    )


def allows_nothing(view: View, budget: Json) -> bool:
    """Whether it refuses every eviction although all its pods are healthy."""
    ref = Ref.of(budget)
    return (
        0 < len(view.healthy[ref]) == len(view.selected[ref]) and not budget["status"]["disruptionsAllowed"]
    )


def explain_block(
    view: View, pod: Json, autoscaled: Mapping[Ref, tuple[int, int]], hindrance: Explanation | None = None
) -> Explanation:
    """Why the pod cannot be evicted. `hindrance` is why its workload cannot create a pod, if it cannot."""
    refs = view.budgets_over(pod)
    if len(refs) > 1:
        names = listed(f"PodDisruptionBudget {ref.name}" for ref in refs)
        cause = (
            f"Its pods are selected by {names}, and the Eviction API refuses any pod that has more than "
            "one budget."
        )
        fix = "delete all but one of those budgets, or narrow their selectors"
        return Explanation(cause, fix, patches=tuple(_leaving_one(view, pod, refs)))
    budget = view.get(refs[0]) if refs else None
    if budget is None:
        return Explanation("The Eviction API refuses its pods.", "remove the cause that the API server names")
    title, healthy = f"PodDisruptionBudget {name_of(budget)}", len(view.healthy[refs[0]])
    if unworkable := _unworkable(view, budget, title):
        return unworkable

    cause = (
        f"{title} allows no eviction: {arithmetic(budget)}, "
        f"and {healthy} {'is' if healthy == 1 else 'are'} healthy."
    )
    if not is_ready(pod):
        cause += f" Pod {name_of(pod)} is not Ready, so the budget is guarding a pod that serves nothing."
        fix = f"set unhealthyPodEvictionPolicy: AlwaysAllow on {title}"
        change = edit(budget, "spec", "unhealthyPodEvictionPolicy", to="AlwaysAllow")
        return Explanation(cause, fix, patches=(patch(fix, change),))
    if shortage := _shortage(view, budget, hindrance):
        return shortage._replace(cause=f"{cause} {shortage.cause}")
    ref = Ref.of(view.workload(pod))
    if ref in autoscaled:
        cause += f" Its HorizontalPodAutoscaler has a floor of {autoscaled[ref][0]}."
    patches = tuple(_allowing_one(view, budget, view.workload(pod)))
    return Explanation(cause, _loosening(view, budget, pod, autoscaled), patches=patches)


def _leaving_one(view: View, pod: Json, refs: list[Ref]) -> Iterator[Patch]:
    """Every pod keeps a budget: one is removed only if the one that stays covers all its pods."""
    for kept in sorted(refs, key=lambda ref: (len(view.selected[ref]), ref)):
        edits = []
        for other in (ref for ref in refs if ref != kept):
            rest = [each for uid, each in view.selected[other].items() if uid not in view.selected[kept]]
            telling = [
                {"key": key, "operator": "NotIn", "values": [value]}
                for key, value in sorted(template_labels(view.workload(pod)).items())
                if all(labels_of(each).get(key) != value for each in rest)
            ]
            if not rest:
                edits.append(Edit(str(other), (), None))
            elif telling:
                edits.append(Edit(str(other), ("spec", "selector", "matchExpressions", "-"), telling[0]))
        if len(edits) == len(refs) - 1:
            yield patch(f"leave those pods to PodDisruptionBudget {kept.name} alone", *edits)


def one_at_a_time(budget: Json) -> Patch:
    floor = [edit(budget, "spec", "minAvailable", to=None)] * ("minAvailable" in budget.get("spec", ()))
    summary = f"set maxUnavailable: 1 on PodDisruptionBudget {name_of(budget)}"
    return patch(summary, *floor, edit(budget, "spec", "maxUnavailable", to=1))


def _keeping_all_but_one(view: View, budget: Json) -> tuple[Patch, ...]:
    floor = len(view.selected[Ref.of(budget)]) - 1
    edits = edit(budget, "spec", "minAvailable", to=floor), edit(budget, "spec", "maxUnavailable", to=None)
    return (patch(f"set minAvailable: {floor} on PodDisruptionBudget {name_of(budget)}", *edits),) * (
        floor > 0
    )


def _allowing_one(view: View, budget: Json, workload: Json) -> Iterator[Patch]:
    """To let an only pod go would leave the budget protecting nothing, so that one needs a second."""
    if "replicas" not in workload["spec"]:
        yield from _keeping_all_but_one(view, budget)
        return
    loosened, expected = one_at_a_time(budget), budget["status"]["expectedPods"]
    if expected > 1:
        yield loosened
    if more := _pods_lacking(budget):
        yield from more_replicas(workload, more)
    elif expected == 1:
        (second,) = more_replicas(workload, 1)
        yield Patch(f"{second.summary} {loosened.summary}", loosened.edits + second.edits)


def _pods_lacking(budget: Json) -> int | None:
    """How many more would let one be evicted, if any number would."""
    spec, expected = budget["spec"], budget["status"]["expectedPods"]
    totals = range(expected + 1, expected + _MOST_REPLICAS_TRIED) if "minAvailable" in spec else ()
    return next((total - expected for total in totals if disruptions_allowed(spec, total, total)), None)


def _shortage(view: View, budget: Json, hindrance: Explanation | None) -> Explanation | None:
    """Why pods are missing, where the budget would allow an eviction if they were there."""
    selected = view.selected[Ref.of(budget)]
    owners = {Ref.of(owner): owner for owner in map(view.workload, selected.values())}
    wanted = sum(
        1 if ref.kind == "Pod" else workload_status(view, owner).wanted for ref, owner in owners.items()
    )
    if wanted <= minimum_of(budget):
        return None
    if waiting := [pod for uid, pod in selected.items() if uid in view.unbound]:
        pending = explain_pending(view, waiting)
        return pending._replace(
            cause=f"It is waiting for {counted(len(waiting), 'Pending pod')}. {pending.cause}"
        )
    if hindrance:
        return hindrance._replace(cause=f"Admission refuses the pods that would help. {hindrance.cause}")
    if unready := [name_of(pod) for pod in selected.values() if not is_ready(pod)]:
        return Explanation(f"Not Ready: {listed(unready)}.", "fix or delete the pods that are not Ready")
    return None


def _unworkable(view: View, budget: Json, title: str) -> Explanation | None:
    spec = budget.get("spec") or {}
    if "minAvailable" not in spec and "maxUnavailable" not in spec:
        return Explanation(
            f"{title} sets neither limit, so it allows nothing.",
            f"set maxUnavailable: 1 on {title}",
            patches=(one_at_a_time(budget),),
        )
    written = "maxUnavailable" if "maxUnavailable" in spec else "a percentage"
    owners = listed(
        f"{one['kind']} {one['name']}" for pod in unscalable_pods(view, budget) if (one := controller_of(pod))
    )
    if not owners and (not counts_replicas(spec) or budget["status"]["expectedPods"]):
        return None
    why = f"{owners} has none" if owners else "its pods have no controller"
    return Explanation(
        f"{title} uses {written}, which needs a count of replicas, and {why}; so it allows nothing.",
        f"give {title} a whole number as minAvailable",
        patches=_keeping_all_but_one(view, budget),
    )


def _loosening(view: View, budget: Json, pod: Json, autoscaled: Mapping[Ref, tuple[int, int]]) -> str:
    floor, expected = budget["spec"].get("minAvailable"), budget["status"]["expectedPods"]
    workload = view.workload(pod)
    title = f"PodDisruptionBudget {name_of(budget)}"
    if workload is pod or "replicas" not in workload["spec"]:
        return f"lower minAvailable of {title} to {max(expected - 1, 0)}"
    fix = f"set maxUnavailable: 1 on {title}" + " in place of minAvailable" * (floor is not None)
    if more := _pods_lacking(budget):
        replicas = workload["spec"]["replicas"] + more
        knob = "the autoscaler's minReplicas" if Ref.of(workload) in autoscaled else "replicas"
        fix += f", or raise {knob} to {replicas}, the fewest that work"
    return fix


def explain_breach(view: View, budget: Json, minimum: int, *, scaled_down: bool, rolled: bool) -> Explanation:
    explanation = _breach(view, budget, minimum, scaled_down=scaled_down, rolled=rolled)
    return explanation._replace(patches=tuple(breach_patches(view, budget, minimum, rolled=rolled)))


def breach_patches(view: View, budget: Json, minimum: int, *, rolled: bool = False) -> Iterator[Patch]:
    ref = Ref.of(budget)
    fewest, losses = view.step_events.fewest_healthy[ref], view.step_events.losses[ref]
    if takers := [
        taker[1]
        for _, pod in losses
        if disruption_of(pod) == PREEMPTION and (taker := view.preemptor_of(pod))
    ]:
        if node := view.node(dig(takers[0], "status", "nominatedNodeName")):
            yield more_nodes(view, takers[0], node, len(takers))
        return
    if not (workload := view.get(losses[0][0])):
        return
    spare = max(len(view.healthy[ref]) - minimum, 0)
    if rolled and workload["kind"] == "Deployment":
        yield rolling(workload, surge=1, unavailable=spare)
    elif budget["status"]["expectedPods"] <= minimum:
        yield from _allowing_one(view, budget, workload)
    elif len(losses) > 1:
        yield from spreading(workload, HOSTNAME)
    yield from more_replicas(workload, minimum - fewest)


def _breach(view: View, budget: Json, minimum: int, *, scaled_down: bool, rolled: bool) -> Explanation:
    """Why the budget fell below `minimum`, given what the step did to the workloads that lost pods."""
    ref = Ref.of(budget)
    fewest, losses = view.step_events.fewest_healthy[ref], view.step_events.losses[ref]
    preempted = [(workload, pod) for workload, pod in losses if disruption_of(pod) == PREEMPTION]
    owners = listed(workload.seen_from(ref.namespace) for workload, _ in preempted or losses)
    now = len(view.healthy[ref])
    figures = arithmetic(budget) if minimum == minimum_of(budget) else f"its minimum was {minimum}"
    cause = (
        f"Healthy pods fell to {fewest}, where {figures}; "
        f"{now} {'is' if now == 1 else 'are'} healthy afterwards."
    )
    if preempted:
        takers = [view.preemptor_of(pod) for _, pod in preempted]
        by = (
            listed(taker[0].seen_from(ref.namespace) for taker in takers if taker)
            or "a pod of higher priority"
        )
        cause += (
            f" {owners} lost {counted(len(preempted), 'pod')} to {by}: "
            "preemption breaks a budget where it sees no other way."
        )
        cause += _other_victims(view, next((taker[1] for taker in takers if taker), None))
        return Explanation(cause, f"add capacity for {by}, or give {owners} as high a priority")
    if any(not view.node(node_of(pod) or "") for _, pod in losses):
        cause += f" The node ran {counted(len(losses), 'pod')} of {owners}."
        return Explanation(
            cause,
            f"spread {owners} over more nodes, or run {counted(minimum - fewest, 'more pod')} elsewhere",
        )
    if now < minimum and scaled_down:
        return Explanation(
            f"{cause} {owners} was scaled down, which no budget prevents.",
            f"keep at least {counted(minimum, 'pod')}, or lower the budget",
        )
    if any(disruption_of(pod) == TAINT_EVICTION for _, pod in losses):
        cause += f" A NoExecute taint removed pods of {owners}, which no budget prevents."
        return Explanation(cause, "drain the node before tainting it")
    if not rolled:
        cause += f" Pods of {owners} went down with no eviction, so no budget applied."
        return Explanation(cause, f"run {counted(minimum - fewest, 'more pod')} of {owners}")
    cause += f" The rollout of {owners} takes no notice of budgets."
    spare = max(now - minimum, 0)
    if losses[0][0].kind == "Deployment":
        return Explanation(cause, f"roll {owners} with maxUnavailable: {spare} and a maxSurge of at least 1")
    return Explanation(
        cause, f"run {counted(minimum - fewest, 'more pod')} of {owners}, or lower the budget to {fewest}"
    )


def _other_victims(view: View, preemptor: Json | None) -> str:
    if preemptor is None:
        return ""
    usable = (name_of(node) for node in view.all("Node") if selects_node(preemptor["spec"], node))
    others = sorted(
        Ref.of(view.workload(pod)).seen_from(namespace_of(preemptor) or "")
        for node in usable
        for pod in view.pods_on[node].values()
        if priority_of(pod) < priority_of(preemptor) and not view.budgets_over(pod)
    )
    if others:
        return f" It passed over {listed(others)}, of lower priority and with no budget."
    return " No pod of lower priority was without a budget."
