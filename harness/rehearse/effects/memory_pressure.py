"""Findings from the model's prediction of memory pressure. Nothing is evicted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from harness.findings import Finding
from harness.kube import Json
from harness.kube.nodes import is_unreachable
from harness.kube.objects import Ref, dig, is_terminating, name_of
from harness.kube.pods import containers_of, priority_of
from harness.kube.quantity import parse_quantity
from harness.model.memory_growth import Use, evictions, memory_limit
from harness.model.priority import is_placeholder
from harness.patches import Patch
from harness.rehearse import kinds
from harness.rehearse.context import StepContext
from harness.rehearse.explain.edits import patch, pod_edit
from harness.rehearse.explain.words import Explanation, rank
from harness.rehearse.simulation.view import View
from harness.wording import listed, size


def predict_evictions(context: StepContext, nodes: Sequence[Json]) -> None:
    view, tested = context._view, False
    found: defaultdict[tuple[bool, str], list[Finding]] = defaultdict(list)
    for node in (node for node in nodes if not is_unreachable(node)):
        # A placeholder uses none of what it requests.
        pods = [
            pod for pod in context._pods_on([node]) if not is_terminating(pod) and not is_placeholder(pod)
        ]
        tested |= bool(pods)
        for victim, spared in evictions(pods, int(parse_quantity(node["status"]["allocatable"]["memory"]))):
            lesser = [use.pod for use in spared if priority_of(use.pod) < priority_of(victim.pod)]
            finding = _explain(view, node, victim, lesser)
            found[bool(lesser), finding.object].append(finding)
    for (inverted, _), (first, *others) in found.items():
        (context.report if inverted else context.warn)(replace(first, figures={"pods": 1 + len(others)}))
    if not tested:
        context._idle("no pod runs there")
        return
    context.assume(
        "Memory pressure is a prediction from the kubelet's ranking, and evicts nothing. All pods grow "
        "together from their requests to their limits, or with no limit towards the whole node."
    )


def _explain(view: View, node: Json, victim: Use, lesser: list[Json]) -> Finding:
    workload = view.workload(victim.pod)
    ref, limit = Ref.of(workload), memory_limit(victim.pod["spec"])
    request = view.requests(victim.pod).get("memory", 0)
    requested = f"a request of {size(float(request))}" if request else "no request"
    cause = (
        f"Predicted, not observed: as pods grow, {name_of(node)} runs out of memory and the kubelet evicts "
        f"its pod at {size(victim.memory)}, with {requested} "
        f"and {f'a limit of {size(limit)}' if limit else 'no limit'}."
    )
    if lesser:
        others = listed(
            f"{Ref.of(view.workload(pod)).seen_from(ref.namespace)} (priority {priority_of(pod)})"
            for pod in lesser
        )
        cause += (
            f" It has {rank(victim.pod)}, yet goes ahead of {others}: being over the request counts before "
            "priority."
        )
    else:
        cause += " No less important pod is spared."
    fix = "make its memory request and limit equal, at what it really needs"
    return Explanation(cause, fix, patches=_guarantees(workload, victim.pod)).finding(kinds.EVICTED, ref)


def _guarantees(workload: Json, pod: Json) -> tuple[Patch, ...]:
    """Raising the requests is safe for the pod, but may not fit. Lowering the limits always fits."""
    patches = []
    for source, target in (("limits", "requests"), ("requests", "limits")):
        edits = []
        for container in containers_of(pod["spec"]):
            group = "containers" if container in pod["spec"]["containers"] else "initContainers"
            wanted = dig(container, "resources", source, "memory")
            if group == "initContainers" and container.get("restartPolicy") != "Always":
                continue
            if not wanted:
                break
            if wanted != dig(container, "resources", target, "memory"):
                edits.append(
                    pod_edit(workload, group, container["name"], "resources", target, "memory", to=wanted)
                )
        else:
            patches += [patch(f"set its memory {target} to its {source}", *edits)] * bool(edits)
    return tuple(patches)
