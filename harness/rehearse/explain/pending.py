"""Why pods stay Pending, and who holds the capacity."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction

from harness.kube.nodes import mirrors_a_condition
from harness.kube.objects import Json, Ref, condition_of, dig, name_of, namespace_of
from harness.kube.pods import is_finished, node_of, priority_of
from harness.kube.quantity import Amounts, format_quantity, parse_quantity
from harness.model.node_filters import Filter, FilterFailure, insufficient
from harness.model.priority import HIGHEST_USER_PRIORITY, is_placeholder
from harness.patches import Patch
from harness.rehearse.explain.edits import edit, more_nodes, patch, pod_edit
from harness.rehearse.explain.filters import explain_failure, patches_for
from harness.rehearse.explain.limits import default_sources
from harness.rehearse.explain.spread import tainted_domains
from harness.rehearse.explain.storage import explain_held
from harness.rehearse.explain.words import Explanation, amounts, rank
from harness.rehearse.simulation.survey import is_daemon, survey
from harness.rehearse.simulation.view import View
from harness.rehearse.simulation.volumes import held_against
from harness.wording import counted, listed

_MOST_FAILURES = 4


def explain_pending(view: View, pods: list[Json], behind: int = 0) -> Explanation:
    """`behind` is how many more wait to be created."""
    pod, every = pods[0], pods + pods[:1] * behind
    verdict = condition_of(pod, "PodScheduled").get("message", "")
    if held := held_against(view, pod):
        return explain_held(view, pod, held)
    found = survey(view, pod)
    causes, fixes = [], []
    patches: list[Patch] = []
    if node := node_of(pod):
        causes.append(
            f"nodeName pins it to {node}, "
            f"{'past the scheduler' if view.node(node) else 'which does not exist'}."
        )
        fixes.append("remove nodeName")
        patches.append(patch(fixes[0], pod_edit(view.workload(pod), "nodeName", to=None)))
    if found.insufficient:
        cause, fix = _lack_of_capacity(view, pods, found.insufficient)
        causes.append(cause)
        fixes.append(fix)
        patches += _capacity_patches(view, every, found.insufficient)
    # The fix for a node that the pod selects is the most to the point, unless the node is out.
    barred: defaultdict[tuple[int, bool, Explanation], list[str]] = defaultdict(list)
    for name, failure in sorted(found.failures.items()):
        unmet = len(failure.rule["matchExpressions"]) or 1 if failure.filter is Filter.NODE_AFFINITY else 0
        barred[unmet, _is_out_of_service(failure), explain_failure(view, pod, failure)].append(name)
    groups = sorted(barred, key=lambda group: (group[:2], barred[group]))
    told = [group for group in groups if not group[0]][:_MOST_FAILURES]
    for group in told or ([] if found.insufficient else groups[:1]):
        names = barred.pop(group)
        causes.append(f"On {listed(names, most=4)}: {group[2].cause}.")
        failure = found.failures[names[0]]
        at_fault = failure.filter is Filter.MAX_SKEW and tainted_domains(view, pod, failure)
        fixes.insert(0 if at_fault else len(fixes), group[2].fix)
        offered = list(patches_for(view, every, view.node(names[0]) or {}, failure))
        if failure.filter is Filter.TAINT and not group[1] and (fixes[1:] or told[1:]):
            offered = []  # other nodes are meant for it, so that taint is not the cause
        patches = [*offered, *patches] if at_fault else [*patches, *offered]
    if barred:
        why = (
            "Its node selection rules out" if all(group[0] for group in barred) else "It is also barred from"
        )
        causes.append(f"{why} {counted(sum(map(len, barred.values())), 'other node')}.")
    if not view.all("Node"):
        causes, fixes = ["No node is left."], ["add a node"]
    elif not causes or (found.fits and not node and not is_daemon(pod)):
        causes.append(f"The scheduler says: {verdict.partition(' preemption:')[0]}")
        fixes.append("remove the cause that the scheduler names")
    if is_daemon(pod):  # it is bound to its node, so more nodes are no help
        patches = [each for each in patches if not each.nodes]
    return Explanation(" ".join(causes), fixes[0], verdict, tuple(dict.fromkeys(patches)))


def _is_out_of_service(failure: FilterFailure) -> bool:
    return failure.filter in (Filter.CORDON, Filter.TAINT) and mirrors_a_condition(failure.rule)


def _capacity_patches(view: View, pods: list[Json], short: list[tuple[Json, Amounts]]) -> Iterator[Patch]:
    pod, (nearest, lacking) = pods[0], short[0]
    lower = (other for node, _ in short for other in view.pods_on[name_of(node)].values())
    lower = (other for other in lower if priority_of(other) < priority_of(pod))
    polite = view.get(Ref("", "PriorityClass", pod["spec"].get("priorityClassName", "")))
    if polite and polite.get("preemptionPolicy") == "Never" and any(map(is_placeholder, lower)):
        yield patch(
            f"create PriorityClass {name_of(polite)} again with preemptionPolicy: PreemptLowerPriority",
            edit(polite, "preemptionPolicy", to="PreemptLowerPriority"),
        )
    yield more_nodes(view, pod, nearest, len(pods))
    edits, smaller = [], {}
    for resource, gap in lacking.items():
        asked = {
            each["name"]: parse_quantity(dig(each, "resources", "requests", resource) or 0)
            for each in pod["spec"]["containers"]
        }
        name = max(asked, key=asked.__getitem__)
        if resource not in ("cpu", "memory", "ephemeral-storage") or asked[name] <= gap:
            return
        smaller[resource] = view.requests(pod)[resource] - gap
        amount = format_quantity(asked[name] - gap, resource)
        edits.append(
            pod_edit(view.workload(pod), "containers", name, "resources", "requests", resource, to=amount)
        )
    yield patch(f"request only {amounts(smaller)} for each pod, if that is enough for it", *edits)


def _lack_of_capacity(view: View, pods: list[Json], short: list[tuple[Json, Amounts]]) -> tuple[str, str]:
    pod, nearest = pods[0], short[0][0]
    requests = view.requests(pod)
    scarce = list(dict.fromkeys(resource for _, each in short for resource in each))
    wanted = {resource: requests[resource] for resource in scarce}
    cause = (
        f"{'Each' if len(pods) > 1 else 'It'} requests {amounts(wanted)}{default_sources(view, pod, scarce)}"
    )
    large_enough = [(node, each) for node, each in short if not insufficient(node, requests, {})]
    if not large_enough:
        has = {key: requests[key] - gap for key, gap in insufficient(nearest, requests, {}).items()}
        cause += f", more than any node that it may use has in all: {name_of(nearest)} has {amounts(has)}."
        bigger = f"add a node with {amounts({resource: requests[resource] for resource in has})}"
        return cause, f"lower the request to {amounts(has)}, or {bigger}" if all(has.values()) else bigger

    nearest, lacking = large_enough[0]
    free = {resource: max(requests[resource] - gap, Fraction()) for resource, gap in lacking.items()}
    cause += (
        f". The closest fit, {name_of(nearest)}, has {amounts(free)} free, {amounts(lacking)} too little."
    )
    present = (other for node, _ in short for other in view.pods_on[name_of(node)].values())
    residents = [other for other in present if other is not pod and not is_finished(other)]
    resource = next(iter(lacking))
    held = holders(
        view, residents, lambda other: view.requests(other).get(resource), resource, pod, ranked=True
    )
    unplayed = view.ballast and any(view.ballast.on(name_of(node)).get(resource) for node, _ in short)
    held = ", and by ".join(filter(None, [held, "workloads that were not played" * bool(unplayed)]))
    cause += f" The {resource} of {counted(len(short), 'usable node')} is held by {held}."
    every = {resource: amount * len(pods) for resource, amount in wanted.items()}
    fix = (
        f"find {amounts(lacking)} more on {name_of(nearest)}, by smaller requests or a larger node"
        if len(pods) == 1
        else f"add nodes with {amounts(every)} free"
    )
    if len(pods) > 1 and is_daemon(pod):
        fix = f"keep {amounts(wanted)} free on every node"
    if node_of(pod):
        return cause, fix
    others = [other for other in residents if view.workload(other) is not view.workload(pod)]
    if pod["spec"].get("preemptionPolicy") == "Never":
        cause += f" It has {rank(pod)}, with preemptionPolicy Never, so it preempts nobody."
        if any(map(is_placeholder, others)):
            fix = "let its PriorityClass preempt, since the placeholders hold that capacity for it"
    elif others and not unplayed and (lowest := min(map(priority_of, others))) >= priority_of(pod):
        cause += f" It has {rank(pod)}, so it cannot preempt any of them."
        fix += f", or give it a PriorityClass above {lowest}" * (lowest < HIGHEST_USER_PRIORITY)
    return cause, fix


def holders(
    view: View,
    pods: Iterable[Json],
    share: Callable[[Json], Fraction | None],
    resource: str,
    asker: Json,
    *,
    ranked: bool = False,
) -> str:
    """The workloads that hold a resource, the largest first."""
    groups: defaultdict[Ref, list[Json]] = defaultdict(list)
    for pod in pods:
        if share(pod):
            groups[Ref.of(view.workload(pod))].append(pod)
    sums = {
        ref: sum((share(pod) or Fraction() for pod in members), Fraction()) for ref, members in groups.items()
    }

    def describe(ref: Ref) -> str:
        details = [counted(len(groups[ref]), "pod")]
        if not resource.endswith("pods"):
            details.append(amounts({resource: sums[ref]}))
        if ranked:
            details.append(f"priority {listed(map(str, sorted(map(priority_of, groups[ref]))))}")
        return f"{ref.seen_from(namespace_of(asker) or '')} ({', '.join(details)})"

    return listed(map(describe, sorted(groups, key=lambda ref: (-sums[ref], ref))))
