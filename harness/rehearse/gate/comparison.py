"""Which findings are the change's own."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from harness.findings import START, SYNC, Finding
from harness.kube.objects import Json, dig
from harness.kube.selectors import selects
from harness.rehearse import kinds
from harness.rehearse.figures import worst_of
from harness.rehearse.findings import Report
from harness.rehearse.gate.change import Change, containers_in
from harness.rehearse.inputs.manifest import WORKLOADS, Bundle, Manifest, template_labels, template_of
from harness.wording import listed

_PLACING = ("affinity", "topologySpreadConstraints", "nodeSelector", "tolerations", "nodeName")
_BY_CHANCE = {
    kinds.OUTAGE: {"disruptions", "evictions"},
    kinds.DRAIN_BLOCKED: {"returns"},
}  # with no other figure


def compare(report: Report, base: Report, change: Change, never_excused: set[str]) -> None:
    """Leave in `report.findings` only what is new or worse."""
    renames = _renames(change)
    before, warned = _by_new_key(base.findings, renames), _by_new_key(base.warnings, renames)
    now = {each.key for each in (*report.findings, *report.warnings)}
    as_exposed = _as_exposed(change, renames)
    failing = []
    for finding in report.findings:
        # One replica's outage is a warning, and a second replica makes nothing worse.
        old = before.get(finding.key) or (warned.get(finding.key) if finding.kind == kinds.OUTAGE else None)
        if finding.object in never_excused:
            failing.append(finding)
        elif old and finding.kind == kinds.ROLLOUT_STUCK and finding.step == SYNC != old.step:
            remark = "The base would stick too, if it were rolled out; this change does roll it out."
            failing.append(replace(finding, cause=f"{finding.cause} {remark}"))
        elif old and not finding.is_worse_than(old):
            report.existing.append(finding)
        elif _is_by_chance(finding, as_exposed):
            remark = "The base is as exposed, and was spared only by where its pods ran."
            report.existing.append(replace(finding, cause=f"{finding.cause} {remark}"))
        else:
            failing.append(
                replace(finding, cause=f"{finding.cause} {_how_worse(finding, old)}") if old else finding
            )
    report.findings = failing

    def is_old(warning: Finding) -> bool:
        old = warned.get(warning.key) or before.get(warning.key)
        on_merging = warning.step == SYNC and not (old and old.step == SYNC)
        unchanged = bool(old and not warning.is_worse_than(old)) or _is_by_chance(warning, as_exposed)
        return unchanged and not on_merging and warning.object not in never_excused

    report.existing_warnings = list(filter(is_old, report.warnings))
    report.warnings = [each for each in report.warnings if not is_old(each)]
    if not report.unsettled:
        report.fixed = [
            replace(old, step=START if old.step == SYNC else old.step, patches=(), cause_field=None)
            for key, old in before.items()
            if key not in now and not _is_by_chance(replace(old, object=key[1]), as_exposed)
        ]


def _renames(change: Change) -> dict[str, str]:
    """Findings name the resource that a stand-in made an object from."""
    made = (each for bundle in (change.base, change.head) for each in bundle.built_in)
    names = {each.ref: each.maker.ref for each in made if each.maker}
    return {str(names.get(old, old)): str(names.get(new, new)) for old, new in change.renames.items()}


def _by_new_key(findings: list[Finding], renames: Mapping[str, str]) -> dict[tuple[str, str], Finding]:
    known: dict[tuple[str, str], Finding] = {}
    for each in findings:
        key = each.kind, renames.get(each.object, each.object)
        known[key] = worst_of(known.get(key, each), each, reword=True)
    return known


def _how_worse(finding: Finding, old: Finding) -> str:
    rises = (
        f"{name.replace('_', ' ')} from {old.figures.get(name, 0):,.12g} to {amount:,.12g}"
        for name, amount in finding.figures.items()
        if amount > old.figures.get(name, 0)
    )
    return f"It was there before, and the change makes it worse: {listed(rises)}."


def _is_by_chance(finding: Finding, as_exposed: set[str]) -> bool:
    chancy = _BY_CHANCE.get(finding.kind)
    return bool(chancy and finding.figures.keys() <= chancy) and finding.object in as_exposed


def _as_exposed(change: Change, renames: Mapping[str, str]) -> set[str]:
    """The workloads whose pods the change has done nothing to bring together, or to leave unguarded."""
    if any(each.manifest.kind == "Node" for each in change.differences):
        return set()
    before = {renames.get(name, name): each for name, each in _exposures(change.base).items()}
    return {name for name, each in _exposures(change.head).items() if before.get(name) == each}


def _exposures(bundle: Bundle) -> dict[str, object]:
    near: defaultdict[tuple[str, str], list[Manifest]] = defaultdict(list)
    for each in bundle.built_in:
        near[each.ref.namespace, each.kind].append(each)
    return {
        str((workload.maker or workload).ref): (
            workload.spec.get("replicas"),
            [dig(template_of(workload.body), "spec", key) for key in _PLACING],
            [selects(each, template_labels(workload.body)) for each in _selectors_in(workload)],
            [dig(each, "resources", "requests") for each in containers_in(workload.body)],
            [
                (each.spec.get("minAvailable"), each.spec.get("maxUnavailable"))
                for each in near[workload.ref.namespace, "PodDisruptionBudget"]
                if selects(each.spec.get("selector"), template_labels(workload.body))
            ],
            [
                each.spec.get("minReplicas")
                for each in near[workload.ref.namespace, "HorizontalPodAutoscaler"]
                if dig(each.spec, "scaleTargetRef", "name") == workload.ref.name
            ],
        )
        for workload in bundle.of(*WORKLOADS)
    }


def _selectors_in(workload: Manifest) -> Iterator[Json]:
    """Those of its placement rules, which keep its pods apart only while they match them."""
    spec = template_of(workload.body).get("spec")
    terms = dig(spec, "topologySpreadConstraints") or []
    for rules in (dig(spec, "affinity", "podAntiAffinity") or {}).values():
        terms = [*terms, *(each.get("podAffinityTerm", each) for each in rules)]
    return (each["labelSelector"] for each in terms if "labelSelector" in each)
