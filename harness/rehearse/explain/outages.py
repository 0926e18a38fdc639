"""Workloads that a step left with no Ready pod."""

from collections.abc import Callable, Iterator

from harness.findings import Finding
from harness.kube.nodes import HOSTNAME, ZONE
from harness.kube.objects import Json, Ref, dig, name_of
from harness.kube.pods import PREEMPTION, disruption_of, node_of
from harness.model.controllers import surge_and_unavailability
from harness.model.priority import is_placeholder
from harness.patches import Edit
from harness.rehearse import kinds
from harness.rehearse.explain.budgets import one_at_a_time
from harness.rehearse.explain.edits import more_replicas, patch, rolling, spreading
from harness.rehearse.explain.words import Explanation
from harness.rehearse.inputs.manifest import SCALABLE
from harness.rehearse.simulation.view import View
from harness.wording import listed

_EVICTED = "EvictionByEvictionAPI"


def explain_outages(view: View, is_rolled: Callable[[Json], bool]) -> Iterator[tuple[Finding, bool]]:
    """Each with whether it is harm, and not something that the user chose."""
    for ref, last in sorted(view.step_events.outages.items()):
        workload = view.get(ref)
        if ref.kind not in SCALABLE or not workload or not workload["spec"]["replicas"]:
            continue
        if is_placeholder(last):
            continue
        replicas, reason = workload["spec"]["replicas"], disruption_of(last)
        figures = {"disruptions": 1} | ({"evictions": 1} if reason == _EVICTED else {})
        if reason == PREEMPTION:  # which is a finding already
            why = Explanation("Its last Ready pod is preempted.", "see the finding `preempted`")
            yield why.finding(kinds.OUTAGE, ref, preemptions=1), False
        elif is_rolled(workload) and not reason:
            recreated = dig(workload, "spec", "strategy", "type") == "Recreate"
            yield _rolled(workload).finding(kinds.OUTAGE, ref, rollouts=1), replicas > 1 and not recreated
        elif replicas == 1:
            why = Explanation(
                f"It has one replica, so it is down from when its pod leaves {node_of(last)} "
                "until another is Ready.",
                "if that matters, run two replicas with a PodDisruptionBudget",
                patches=more_replicas(workload, 1),
            )
            yield why.finding(kinds.OUTAGE, ref, "", **figures), False
        else:
            why = _evicted(view, workload, last) if reason == _EVICTED else _lost(workload, last)
            yield why.finding(kinds.OUTAGE, ref, "", **figures), True


def _rolled(workload: Json) -> Explanation:
    replicas = workload["spec"]["replicas"]
    if workload["kind"] != "Deployment" and replicas == 1:
        return Explanation(
            "It has one replica, which a rollout stops before it starts the next.",
            "if that matters, run two replicas",
            patches=more_replicas(workload, 1),
        )
    if dig(workload, "spec", "strategy", "type") == "Recreate":
        return Explanation(
            "Its strategy is Recreate, so a rollout stops every pod before it starts any.",
            "if two versions may run at once, use the strategy RollingUpdate",
        )
    unavailable = surge_and_unavailability(workload, replicas)[1]
    return Explanation(
        f"A rollout leaves it with no Ready pod: maxUnavailable lets {unavailable} of {replicas} go at once.",
        "roll with maxSurge: 1 and maxUnavailable: 0",
        patches=(rolling(workload, surge=1, unavailable=0),) * (workload["kind"] == "Deployment"),
    )


def _evicted(view: View, workload: Json, last: Json) -> Explanation:
    lead = f"All its Ready pods are evicted at once, the last from {node_of(last)}"
    if budgets := view.budgets_over(last):
        names = listed(ref.name for ref in budgets)
        return Explanation(
            f"{lead}, and PodDisruptionBudget {names} allows that.",
            "give it a PodDisruptionBudget that selects only its pods and keeps one of them",
            patches=(one_at_a_time(view.get(budgets[0]) or {}),),
        )
    ref = Ref.of(workload)._replace(kind="PodDisruptionBudget")
    selector = workload["spec"]["selector"]
    budget = {
        "apiVersion": "policy/v1",
        "kind": ref.kind,
        "metadata": {"name": ref.name, "namespace": ref.namespace},
        "spec": {
            "maxUnavailable": 1,
            "selector": {"matchLabels": selector}
            if workload["kind"] == "ReplicationController"
            else selector,
        },
    }
    fix = f"add a PodDisruptionBudget for {name_of(workload)} with maxUnavailable: 1"
    return Explanation(
        f"{lead}: no PodDisruptionBudget makes the drain wait for a replacement.",
        fix,
        patches=() if view.get(ref) else (patch(fix, Edit(str(ref), (), budget)),),
    )


def _lost(workload: Json, last: Json) -> Explanation:
    return Explanation(
        f"All its Ready pods go at once, the last on {node_of(last)}. No budget can prevent that.",
        "spread its pods over nodes and zones, with topologySpreadConstraints that say DoNotSchedule",
        patches=(*spreading(workload, HOSTNAME), *spreading(workload, ZONE)),
    )
