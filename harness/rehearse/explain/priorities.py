"""Preemptions, and pods that rank below their own replacements."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.findings import Finding
from harness.kube.objects import Json, Ref, dig, name_of, title_of, uid_of
from harness.kube.pods import PREEMPTION, disruption_of, node_of, priority_of
from harness.model.priority import HIGHEST_USER_PRIORITY, class_for
from harness.patches import Patch
from harness.rehearse import kinds
from harness.rehearse.explain.edits import edit, more_nodes, patch, pod_edit
from harness.rehearse.explain.words import Explanation, amounts, rank, sentence, some_of
from harness.rehearse.inputs.manifest import template_of
from harness.rehearse.simulation.view import View
from harness.wording import counted, listed

Party = tuple[Ref, Json]  # a pod with its workload


def explain_inversion(workload: Json, pods: Sequence[Json], classes: Sequence[Json]) -> Finding | None:
    spec = template_of(workload)["spec"]
    found = class_for(spec, classes)
    if not found or not (stale := [pod for pod in pods if priority_of(pod) < found["value"]]):
        return None
    origin = "" if spec.get("priorityClassName") else ", the global default"
    return Explanation(
        f"{sentence(some_of(len(stale), len(pods)))} still run{'s' * (len(stale) == 1)} at "
        f"{rank(stale[0])}, but a replacement would get {found['value']} "
        f"from PriorityClass {name_of(found)}{origin}. When capacity is short, "
        "any new pod can preempt one, and its replacement then preempts the next.",
        f"restart {workload['kind']} {name_of(workload)} while there is spare capacity, "
        "before any other workload takes that class",
        patches=(_no_longer_default(found),) if origin else (),
    ).finding(kinds.PRIORITY_INVERTED, Ref.of(workload), pods=len(stale))


def _no_longer_default(priority_class: Json) -> Patch:
    return patch(
        f"do not make PriorityClass {name_of(priority_class)} the default while older pods rank below it",
        edit(priority_class, "globalDefault", to=False),
    )


def explain_preemptions(view: View) -> Iterator[Finding]:
    step_events = view.step_events
    pairs = [
        ((ref, pod), view.preemptor_of(pod))
        for ref, pod in step_events.departed
        if disruption_of(pod) == PREEMPTION
    ]
    by_victim: defaultdict[Ref, list[tuple[Json, Party | None]]] = defaultdict(list)
    first_cause: dict[Ref, Ref] = {}
    for (ref, pod), preemptor in pairs:
        by_victim[ref].append((pod, preemptor))
        if preemptor:
            first_cause.setdefault(ref, preemptor[0])
    for ref, losses in by_victim.items():
        yield _preempted(view, ref, losses, first_cause)


def _preempted(
    view: View, ref: Ref, losses: list[tuple[Json, Party | None]], first_cause: dict[Ref, Ref]
) -> Finding:
    victim = losses[0][0]
    takers: defaultdict[Ref | None, list[Json]] = defaultdict(list)
    for _, preemptor in losses:
        takers[preemptor[0] if preemptor else None].append(preemptor[1] if preemptor else victim)

    def share(taker: Ref | None) -> str:
        if taker is None:
            return f"{len(takers[taker])} to a pod that could not be identified"
        who = "its own replacements" if taker == ref else taker.seen_from(ref.namespace)
        return f"{f'{len(takers[taker])} ' * (len(takers) > 1)}to {who} at {rank(takers[taker][0])}"

    nodes = listed(sorted(node_of(pod) or "" for pod, _ in losses), most=4)
    cause = (
        f"Lost {counted(len(losses), 'pod')} of {rank(victim)} on {nodes}{':' * (len(takers) > 1)} "
        f"{listed(map(share, takers))}."
    )
    chain = [ref]
    while (taker := first_cause.get(chain[0])) and taker not in chain:
        chain.insert(0, taker)
    if len(chain) > 2 or ref in takers:
        links = [each.seen_from(ref.namespace) for each in chain] + [
            f"{ref.seen_from(ref.namespace)} again"
        ] * (ref in takers)
        cause += f" The chain: {' -> '.join(links)}."
    if ref.kind == "Pod":
        cause += " It has no controller here, so nothing replaces it."

    victims = ", ".join(sorted(title_of(pod) for pod, _ in losses))
    roots = {uid_of(pod): pod for each, pod in view.step_events.nominated.values() if each == chain[0]}
    if not roots:
        return Explanation(cause, "add a node", victims).finding(kinds.PREEMPTED, ref, pods=len(losses))
    root = next(iter(roots.values()))
    capacity = {key: amount * len(roots) for key, amount in view.requests(root).items() if key != "pods"}
    highest = max(priority_of(pod) for pods in takers.values() for pod in pods)
    fix = f"add capacity for {counted(len(roots), 'pod')} of {chain[0].seen_from(ref.namespace)}"
    fix += f" ({amounts(capacity)})" * bool(capacity)
    if highest <= HIGHEST_USER_PRIORITY:
        fix += f", or first bring this workload's pods to priority {highest}"
    patches = tuple(_preemption_patches(view, view.get(ref), victim, list(roots.values())))
    if patches and patches[0].edits and patches[0].edits[0].path == ("globalDefault",):
        fix = f"{patches[0].summary.removesuffix('.')}; or {fix}"
    return Explanation(cause, fix, victims, patches).finding(kinds.PREEMPTED, ref, pods=len(losses))


def _preemption_patches(
    view: View, workload: Json | None, victim: Json, roots: list[Json]
) -> Iterator[Patch]:
    taken = class_for(roots[0]["spec"], view.all("PriorityClass"))
    if taken and taken.get("globalDefault") and not victim["spec"].get("priorityClassName"):
        yield _no_longer_default(taken)
    if node := view.node(dig(roots[0], "status", "nominatedNodeName")):
        yield more_nodes(view, roots[0], node, len(roots))
    if workload and taken and taken["value"] <= HIGHEST_USER_PRIORITY:
        change = pod_edit(workload, "priorityClassName", to=name_of(taken))
        yield patch(f"give {workload['kind']} {name_of(workload)} PriorityClass {name_of(taken)}", change)
