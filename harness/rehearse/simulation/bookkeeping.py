"""Whether the controllers of budgets, quotas and nodes have caught up with the pods."""

from collections.abc import Iterable

from harness.kube.nodes import CORDON_TAINT, NOT_READY_TAINT, is_unreachable, taints_of
from harness.kube.objects import Json, Ref, condition_of, controller_of, dig, is_terminating, name_of
from harness.kube.pods import node_of, total
from harness.kube.quantity import Amounts, parse_amounts
from harness.model.budgets import counts_replicas, expected_pods
from harness.model.controllers import is_behind
from harness.model.node_filters import tolerates
from harness.model.quota import COUNTED_UNTIL_GONE, charge, in_scope, is_about_pods
from harness.rehearse.inputs.manifest import SCALABLE
from harness.rehearse.simulation.view import View

SHORTEST_GRACE = 1  # with none, a pod is removed without its kubelet


def unscalable_pods(view: View, budget: Json) -> list[Json]:
    """The pods that keep such a budget from being worked out at all."""
    pods = view.selected[Ref.of(budget)].values() if counts_replicas(budget.get("spec") or {}) else ()
    return [pod for pod in pods if controller_of(pod) and view.workload(pod)["kind"] not in SCALABLE]


def budget_is_current(view: View, budget: Json) -> bool:
    ref, status = Ref.of(budget), budget.get("status") or {}
    if unscalable_pods(view, budget):
        return condition_of(budget, "DisruptionAllowed").get("reason") == "SyncFailed"
    pods = view.selected[ref].values()
    expected = expected_pods(budget.get("spec") or {}, len(pods), lambda: _replicas(view, pods))
    return (
        not is_behind(budget)
        and not status.get("disruptedPods")
        and condition_of(budget, "DisruptionAllowed").get("reason") != "SyncFailed"
        and (status["currentHealthy"], status["expectedPods"]) == (len(view.healthy[ref]), expected)
    )


def _replicas(view: View, pods: Iterable[Json]) -> int:
    owners = {Ref.of(owner): owner for pod in pods if (owner := view.workload(pod)) is not pod}
    return sum(owner["spec"]["replicas"] for owner in owners.values())


def charged_pods(view: View, quota: Json) -> list[Json]:
    return [pod for pod in view.pods_in[Ref.of(quota).namespace].values() if in_scope(quota, pod)]


def quota_is_current(view: View, quota: Json) -> bool:
    hard, used = parse_amounts(dig(quota, "spec", "hard")), parse_amounts(dig(quota, "status", "used"))
    if hard != parse_amounts(dig(quota, "status", "hard")):
        return False
    pods = charged_pods(view, quota)
    least = total(charge(pod) for pod in pods if not is_terminating(pod))
    most = total([least, *(_charge_while_leaving(view, pod) for pod in pods if is_terminating(pod))])
    return all(
        name in used and least.get(name, 0) <= used[name] <= most.get(name, 0)
        for name in hard
        if is_about_pods(name)
    )


def _charge_while_leaving(view: View, pod: Json) -> Amounts:
    """A pod is charged until its grace period runs out, even if it never stops."""
    overdue = pod["metadata"].get("deletionGracePeriodSeconds") == SHORTEST_GRACE
    if overdue and is_unreachable(view.node(node_of(pod) or "")):
        return parse_amounts({COUNTED_UNTIL_GONE: 1})
    return charge(pod)


def node_is_current(view: View, node: Json) -> bool:
    taints = taints_of(node)
    keys = {taint["key"] for taint in taints}
    cordoned = bool(dig(node, "spec", "unschedulable"))
    return (
        NOT_READY_TAINT not in keys
        and cordoned == (CORDON_TAINT["key"] in keys)
        and all(
            is_terminating(pod) or tolerates(pod["spec"], taint)
            for taint in taints
            if taint["effect"] == "NoExecute"
            for pod in view.pods_on[name_of(node)].values()
        )
    )
