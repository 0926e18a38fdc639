"""Hard topology spread: pods that it keeps Pending, and rollouts that end beyond it."""

from collections.abc import Iterator

from harness.findings import Finding
from harness.kube.nodes import HOSTNAME, mirrors_a_condition
from harness.kube.objects import Json, Ref, labels_of, name_of
from harness.kube.placement import hard_spreads
from harness.kube.pods import is_finished
from harness.model.controllers import workload_status
from harness.model.node_filters import FilterFailure, barring_taints, selects_node
from harness.model.placement import Pod, Spread
from harness.patches import Edit
from harness.rehearse import kinds
from harness.rehearse.explain.edits import more_nodes, patch, pod_edit
from harness.rehearse.explain.words import Explanation
from harness.rehearse.simulation.view import View
from harness.wording import listed

RELAX = "set whenUnsatisfiable: ScheduleAnyway"
_BY_REVISION = "pod-template-hash"


def rule_edit(view: View, pod: Json, rule: Json, key: str, value: object) -> Edit:
    index = pod["spec"]["topologySpreadConstraints"].index(rule)
    return pod_edit(view.workload(pod), "topologySpreadConstraints", index, key, to=value)


def tainted_domains(view: View, pod: Json, failure: FilterFailure) -> dict[str, Json]:
    """The emptiest domains that count although every node there repels the pod, each with one such taint."""
    spec, key = pod["spec"], failure.rule["topologyKey"]
    nodes = [node for node in view.all("Node") if selects_node(spec, node)] if failure.emptiest else []
    taints: dict[str, list[list[Json]]] = {domain: [] for domain in sorted(failure.emptiest)}
    for node in nodes:
        taints.get(labels_of(node).get(key, ""), []).append(barring_taints(spec, node))
    return {domain: each[0][0] for domain, each in taints.items() if each and all(each)}


def explain_skew(view: View, pod: Json, failure: FilterFailure, needed: int) -> Explanation:
    rule, key = failure.rule, failure.rule["topologyKey"]
    emptiest = listed(sorted(failure.emptiest)) or "a missing domain"
    cause = (
        f"over the maxSkew of {rule['maxSkew']} of its topology spread by {key}, "
        f"since {emptiest} has {failure.fewest}"
    )
    relaxed = patch(RELAX, rule_edit(view, pod, rule, "whenUnsatisfiable", "ScheduleAnyway"))
    if not failure.emptiest:
        fix = f"add nodes until there are {rule['minDomains']} values of {key}, or remove minDomains"
        change = rule_edit(view, pod, rule, "minDomains", None)
        return Explanation(cause, fix, patches=(patch("remove minDomains", change), relaxed))
    if tainted := tainted_domains(view, pod, failure):
        state = "out of service" if all(map(mirrors_a_condition, tainted.values())) else "tainted"
        fix = "set nodeTaintsPolicy: Honor on that constraint"
        honoured = patch(fix, rule_edit(view, pod, rule, "nodeTaintsPolicy", "Honor"))
        cause += f": nodes that are {state} still count, unless nodeTaintsPolicy is Honor"
        return Explanation(cause, fix, patches=(honoured, relaxed))
    there = [node for node in view.all("Node") if labels_of(node).get(key) in failure.emptiest]
    if not any(selects_node(pod["spec"], node) for node in there):
        fix = "set nodeAffinityPolicy: Honor on that constraint"
        honoured = patch(fix, rule_edit(view, pod, rule, "nodeAffinityPolicy", "Honor"))
        return Explanation(f"{cause}, and the pod selects no node there", fix, patches=(honoured, relaxed))
    domain = {key: labels_of(there[0])[key]}
    added = () if key == HOSTNAME else (more_nodes(view, pod, there[0], needed, domain),)
    return Explanation(cause, f"add capacity in {emptiest}, or {RELAX}", patches=(*added, relaxed))


def broken_spreads(view: View, rolled: list[Json]) -> Iterator[tuple[Finding, bool]]:
    """For workloads that were just rolled out. With each, whether all its pods now share one domain."""
    nodes = view.all("Node")
    for workload in (each for each in rolled if each["kind"] in ("Deployment", "StatefulSet")):
        status = workload_status(view, workload)
        if status.outdated or not 0 < status.ready == status.wanted:
            continue
        pod = status.pods[0]
        for rule in hard_spreads(pod["spec"]):
            present = ((node, one) for node in nodes for one in view.pods_on[name_of(node)].values())
            placed = [(node, Pod(one)) for node, one in present if not is_finished(one)]
            counts = Spread(rule, Pod(pod), nodes, placed, view.version).by_domain
            skew = max(counts.values(), default=0) - min(counts.values(), default=0)
            if skew > rule["maxSkew"]:
                finding = _ended_skewed(view, pod, rule, counts, skew).finding(
                    kinds.SPREAD_BROKEN, Ref.of(workload), pods=skew - rule["maxSkew"]
                )
                yield finding, sum(map(bool, counts.values())) == 1


def _ended_skewed(view: View, pod: Json, rule: Json, counts: dict[str, int], skew: int) -> Explanation:
    fewest, *_, most = sorted(counts, key=lambda domain: (counts[domain], domain))
    cause = (
        f"The rollout ends with a skew of {skew} by {rule['topologyKey']}, over its maxSkew of "
        f"{rule['maxSkew']}: {most} has {counts[most]} and {fewest} has {counts[fewest]}."
    )
    keys = rule.get("matchLabelKeys") or []
    if _BY_REVISION in keys or _BY_REVISION not in labels_of(pod):
        return Explanation(cause, "select only this workload's pods in that constraint")
    fix = f"add matchLabelKeys: [{_BY_REVISION}] to that constraint"
    return Explanation(
        f"{cause} The constraint counted the outgoing pods too, and nothing moves a pod afterwards.",
        fix,
        patches=(patch(fix, rule_edit(view, pod, rule, "matchLabelKeys", [*keys, _BY_REVISION])),),
    )
