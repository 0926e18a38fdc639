"""How bad a shortage is, beyond its number of pods, so that two runs can be compared."""

from dataclasses import replace

from harness.findings import Finding
from harness.kube.objects import Ref
from harness.rehearse import kinds
from harness.rehearse.simulation.admission import exceeded_in
from harness.rehearse.simulation.survey import survey
from harness.rehearse.simulation.view import View

AT_REST = "pods_at_rest"  # lacking with no step under way, which is worse than lacking during one

_REASONS = {
    "no PriorityClass": "missing_class",
    "must specify": "unstated_resources",
    "violates PodSecurity": "pod_security",
    "ValidatingAdmissionPolicy": "admission_policy",
    " per Container": "limit_range",
    " per Pod": "limit_range",
}


def with_shortfall(view: View, finding: Finding) -> Finding:
    if finding.kind not in (kinds.UNSCHEDULABLE, kinds.CREATE_REFUSED, kinds.ROLLOUT_STUCK):
        return finding
    more: dict[str, float] = {name: 1 for words, name in _REASONS.items() if words in finding.evidence}
    if said := exceeded_in(finding.evidence):
        _, requested, used, limited = said
        pods = int(finding.figures.get("pods", 1)) if finding.kind == kinds.CREATE_REFUSED else 1
        more |= {f"quota_{key}": float(used[key] + pods * n - limited[key]) for key, n in requested.items()}
    elif finding.kind != kinds.CREATE_REFUSED:
        pending = [pod for pod in view.unbound.values() if str(Ref.of(view.workload(pod))) == finding.object]
        # What they ask for, and not what the nearest node lacks, which differs with every placement.
        for key in {
            key for pod in pending[:1] for _, lacking in survey(view, pod).insufficient for key in lacking
        }:
            more[key] = float(sum(view.requests(pod).get(key, 0) for pod in pending))
    return replace(finding, figures={**dict(sorted(more.items())), **finding.figures})


def at_rest(finding: Finding) -> Finding:
    if finding.kind in (kinds.UNSCHEDULABLE, kinds.CREATE_REFUSED) and "pods" in finding.figures:
        return replace(finding, figures={**finding.figures, AT_REST: finding.figures["pods"]})
    return finding


def worst_of(first: Finding, later: Finding, *, reword: bool) -> Finding:
    """Each figure at its highest."""
    if not later.is_worse_than(first):
        return first
    names = {**first.figures, **later.figures}
    figures = {name: max(first.figures.get(name, 0), later.figures.get(name, 0)) for name in names}
    return replace(later if reword else first, figures=figures)
