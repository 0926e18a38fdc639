"""Why pods stay Pending, and who holds the room."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import NamedTuple

from harness.kube import placement
from harness.kube.objects import Json, condition_of, controller_of, dig, name_of, namespace_of
from harness.kube.pods import is_finished, node_of, priority_of
from harness.kube.quantity import Amounts, parse_amounts
from harness.rehearse.explain.limits import default_sources
from harness.rehearse.explain.obstacles import Obstacle, Obstacles, shortfall
from harness.rehearse.explain.words import HIGHEST_USER_PRIORITY, Explanation, amounts, rank
from harness.rehearse.findings import Ref
from harness.rehearse.simulation.view import View
from harness.rehearse.wording import counted, listed

_MOST_OBSTACLES = 4


class Survey(NamedTuple):
    barred: dict[Obstacle, list[str]]
    cramped: list[tuple[Json, Amounts]]  # nodes that lack only room, the nearest miss first
    hopeless: bool  # no node would take the pod, were it empty and uncordoned


def survey(view: View, pod: Json) -> Survey:
    obstacles, barred, cramped, hopeless = Obstacles(view, pod), defaultdict(list), [], True
    only = placement.daemon_node(pod) if _is_daemon(pod) else node_of(pod)
    for node in view.all("Node"):
        if only not in (None, name_of(node)):
            continue
        hopeless &= bool(obstacles.by_nature(node) or _oversize(view, pod, node))
        if obstacle := obstacles.on(node):
            barred[obstacle].append(name_of(node))
        elif lacking := shortfall(view, pod, node):
            cramped.append((node, lacking))
    requests = view.requests(pod)
    cramped.sort(
        key=lambda miss: (sum(gap / requests[key] for key, gap in miss[1].items()), name_of(miss[0]))
    )
    return Survey(barred, cramped, hopeless)


def explain_pending(view: View, pods: list[Json]) -> Explanation:
    pod = pods[0]
    verdict = condition_of(pod, "PodScheduled").get("message", "")
    found = survey(view, pod)
    causes, mends = [], []
    if node := node_of(pod):
        causes.append(
            f"nodeName pins it to {node}, "
            f"{'past the scheduler' if view.node(node) else 'which does not exist'}."
        )
        mends.append("remove nodeName")
    if found.cramped:
        cause, mend = _lack_of_room(view, pods, found.cramped)
        causes.append(cause)
        mends.append(mend)
    barred = sorted(found.barred.items(), key=lambda pair: (pair[0].distance, pair[1]))
    told = [pair for pair in barred if not pair[0].unselected][:_MOST_OBSTACLES]
    told = told or ([] if found.cramped else barred[:1])
    for obstacle, nodes in told:
        causes.append(f"On {listed(sorted(nodes), most=4)}: {obstacle.fact}.")
        mends.append(obstacle.mend)
    if rest := [pair for pair in barred if pair not in told]:
        why = (
            "Its node selection rules out"
            if all(each.unselected for each, _ in rest)
            else "It is also barred from"
        )
        causes.append(f"{why} {counted(sum(len(nodes) for _, nodes in rest), 'other node')}.")
    if not view.all("Node"):
        causes, mends = ["No node is left."], ["add a node"]
    elif not causes or _unexplained(view, pod, found):
        causes.append(f"The scheduler says: {verdict.partition(' preemption:')[0]}")
        mends.append("remove the obstacle that the scheduler names")
    return Explanation(" ".join(causes), mends[0], verdict)


def _is_daemon(pod: Json) -> bool:
    return bool(dig(controller_of(pod), "kind") == "DaemonSet")


def _unexplained(view: View, pod: Json, found: Survey) -> bool:
    one_node = node_of(pod) or _is_daemon(pod)
    return not one_node and len(found.cramped) + sum(map(len, found.barred.values())) < len(view.all("Node"))


def _oversize(view: View, pod: Json, node: Json) -> Amounts:
    """What the node has in all, of each resource of which the pod wants more."""
    has = parse_amounts(node["status"]["allocatable"])
    return {
        key: has.get(key, Fraction())
        for key, amount in view.requests(pod).items()
        if amount > has.get(key, 0)
    }


def _lack_of_room(view: View, pods: list[Json], cramped: list[tuple[Json, Amounts]]) -> tuple[str, str]:
    pod, (nearest, lacking) = pods[0], cramped[0]
    requests = view.requests(pod)
    scarce = list(dict.fromkeys(resource for _, each in cramped for resource in each))
    wanted = {resource: requests[resource] for resource in scarce}
    cause = (
        f"{'Each' if len(pods) > 1 else 'It'} requests {amounts(wanted)}{default_sources(view, pod, scarce)}"
    )
    if all(_oversize(view, pod, node) for node, _ in cramped):
        has = _oversize(view, pod, nearest)
        cause += f", more than any node that it may use has in all: {name_of(nearest)} has {amounts(has)}."
        bigger = f"add a node with {amounts({resource: requests[resource] for resource in has})}"
        return cause, f"lower the request to {amounts(has)}, or {bigger}" if all(has.values()) else bigger

    nearest, lacking = next((node, each) for node, each in cramped if not _oversize(view, pod, node))
    free = {resource: max(requests[resource] - gap, Fraction()) for resource, gap in lacking.items()}
    cause += (
        f". The closest fit, {name_of(nearest)}, has {amounts(free)} free, {amounts(lacking)} too little."
    )
    residents = [
        other
        for node, _ in cramped
        for other in view.pods_on[name_of(node)].values()
        if other is not pod and not is_finished(other)
    ]
    resource = next(iter(lacking))
    held = holders(
        view, residents, lambda other: view.requests(other).get(resource), resource, pod, ranked=True
    )
    cause += f" The {resource} of {counted(len(cramped), 'usable node')} is held by {held}."
    every = {resource: amount * len(pods) for resource, amount in wanted.items()}
    mend = (
        f"find {amounts(lacking)} more on {name_of(nearest)}, by smaller requests or a larger node"
        if len(pods) == 1
        else f"add nodes with {amounts(every)} of room"
    )
    if len(pods) > 1 and _is_daemon(pod):
        mend = f"keep {amounts(wanted)} free on every node"
    if node_of(pod):
        return cause, mend
    others = [other for other in residents if view.workload(other) is not view.workload(pod)]
    if pod["spec"].get("preemptionPolicy") == "Never":
        cause += f" It has {rank(pod)}, with preemptionPolicy Never, so it displaces nobody."
    elif others and (lowest := min(map(priority_of, others))) >= priority_of(pod):
        cause += f" It has {rank(pod)}, so it can displace none of them."
        mend += f", or give it a PriorityClass above {lowest}" * (lowest < HIGHEST_USER_PRIORITY)
    return cause, mend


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
