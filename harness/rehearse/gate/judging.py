"""From what was read to a report: the base and the change are played, and then compared."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.errors import HarnessError
from harness.findings import SYNC
from harness.kube.objects import Ref, dig
from harness.kube.selectors import selects
from harness.rehearse import kinds
from harness.rehearse.figures import at_rest, worst_of
from harness.rehearse.findings import Report
from harness.rehearse.gate import coverage
from harness.rehearse.gate.change import Change
from harness.rehearse.gate.comparison import compare
from harness.rehearse.gate.sync import Sync
from harness.rehearse.gate.tenants import among, names_in
from harness.rehearse.inputs import mutating
from harness.rehearse.inputs.manifest import WORKLOADS, Bundle, Manifest, template_labels, template_of
from harness.rehearse.nodes import Pool
from harness.rehearse.playing import Stage
from harness.rehearse.reading import Inputs
from harness.rehearse.scenario import Scenario, sharing_nodes
from harness.terminal import progress
from harness.wording import listed

# Running pods do not feel a change to these, so the sync cannot show what it does to a new one.
_FELT_LATER = (
    *("Node", "ResourceQuota", "LimitRange", "RuntimeClass", "StorageClass", "PersistentVolume"),
    *(mutating.POLICY, mutating.BINDING),
)
_BESIDE = ("spec", "affinity", "podAffinity", "requiredDuringSchedulingIgnoredDuringExecution")


class Gate:
    def __init__(self, stage: Stage, inputs: Inputs, pools: Sequence[Pool], notes: Report) -> None:
        self.history: Path | None = None  # of the change's play, if there was one
        self.untested: str | None = None  # why finding nothing would prove nothing
        self._stage = stage
        self._inputs = inputs
        self._pools = pools
        self._notes = notes

    def judge(self, *, thorough: bool) -> Report:
        """With `thorough`, even a change that cannot affect pods is played."""
        inputs, base = self._inputs, self._inputs.base
        self._notes.base = base.name if base else None
        if base is None or base.bundle is None:
            if base:
                self._doubt_base(f"cannot be read: {base.unreadable}")
            report = self._play_alone()
            return self._described(report, Change(Bundle(), inputs.head) if inputs.cluster else None)
        change = Change(_with_nodes(base.bundle, inputs.head), inputs.head)
        files = coverage.changed_files(change, inputs.unread_changes)
        touched = coverage.Coverage(change, inputs.cluster, files, self._notes)
        if not (touched.played or thorough):
            report = replace(self._notes, steps=[])
            self.untested = touched.describe(report) or _another_cluster(base.altered_settings)
            if not self.untested:
                report.covered.append("So nothing was played, and no control plane validated the input.")
            return report
        report = self._play_change(change) if base.bundle.built_in else self._play_alone()
        self.untested = touched.describe(report)
        return self._described(report, None, {str(each.manifest.ref) for each in change.differences})

    def _described(
        self, report: Report, onto_cluster: Change | None, changed: set[str] | None = None
    ) -> Report:
        inputs = self._inputs
        bundles = [inputs.head, *(each for _, each in inputs.script)]
        coverage.describe_state(report, bundles, changed or set())
        if onto_cluster:
            touched = coverage.Coverage(onto_cluster, inputs.cluster, (), report)
            self.untested = touched.describe(Report(skipped=report.skipped))
        if inputs.cluster:
            report.covered.append("The cluster's nodes and other tenants were played with it.")
        own = {str(each.ref) for bundle in bundles for each in bundle.of(*WORKLOADS)}
        if changed is None and (not report.workloads or (own and own <= report.skipped.keys())):
            self.untested = "The input has no workload that can be rehearsed, so nothing was tested."
        return report

    def _play(self, scenario: Scenario) -> Report:
        report = self._stage.play(scenario, self._notes)
        self.history = self._stage.history
        return report

    def _play_alone(self) -> Report:
        """In a cluster, what its other tenants suffered already is not the input's doing."""
        head, cluster, script = self._inputs.head, self._inputs.cluster, self._inputs.script
        if cluster is None:
            return self._play(Scenario(head, script, self._pools))
        change = Change(Bundle(), head)
        before, after = self._scenarios(change, cluster)
        progress("Playing the cluster as it is")
        old = self._stage.play(before)
        report = self._play(after)
        self._compare(report, old, change, names_in(head))
        return report

    def _play_change(self, change: Change) -> Report:
        cluster = self._inputs.cluster
        before, after = self._scenarios(change, among(cluster, change.base) if cluster else change.base)
        progress("Playing the base")
        try:
            old = self._stage.play(before)
        except HarnessError as error:  # if the fault is not the base's, the next play says so
            self._doubt_base(f"cannot be played: {error}")
            return self._play_alone()
        progress("Playing the change")
        report = self._play(after)
        felt_later = any(_is_felt_later(each.manifest) for each in change.differences)
        if not report.unsettled and (felt_later or _loses_a_neighbour(change)):
            self._install_afresh(report, after)
        self._compare(report, old, change, set())
        report.covered.insert(
            0, f"Played: the sync from {report.base}. Only what is new or worse is a finding."
        )
        return report

    def _scenarios(self, change: Change, start: Bundle) -> list[Scenario]:
        script, old_names = self._inputs.script, {new: old for old, new in change.renames.items()}
        only_after: dict[Ref, Ref | None] = {ref: old_names.get(ref) for ref in change.refs("adds")}
        only_before: dict[Ref, Ref | None] = {ref: change.renames.get(ref) for ref in change.refs("removes")}
        return sharing_nodes(
            Scenario(
                start,
                [(Sync(None, only_after), Bundle()), *(self._inputs.base_script or script)],
                self._pools,
            ),
            Scenario(start, [(Sync(change, only_before), change.head), *script], self._pools),
        )

    def _install_afresh(self, report: Report, after: Scenario) -> None:
        progress("Installing the change afresh")
        head, cluster = self._inputs.head, self._inputs.cluster
        start = among(cluster, head, afresh=True) if cluster else head
        fresh = self._stage.play(replace(after, start=start, script=()))
        report.unsettled = fresh.unsettled
        known = {each.key: each for each in report.findings}
        for each in fresh.findings:
            seen = known.get(each.key)
            if each.kind in (kinds.UNSCHEDULABLE, kinds.CREATE_REFUSED) and not (seen and seen.step == SYNC):
                anew = at_rest(each).during("Once its pods must be made anew")
                known[each.key] = worst_of(seen or anew, anew, reword=True)
        report.findings = list(known.values())
        report.covered.append("Played: installing the changed state afresh.")

    def _compare(self, report: Report, old: Report, change: Change, never_excused: set[str]) -> None:
        if old.unsettled:
            report.not_covered.append(f"The base is inconclusive, so it excuses no finding. {old.unsettled}")
        else:
            compare(report, old, change, never_excused)

    def _doubt_base(self, problem: str) -> None:
        self._notes.change_has_gaps = True
        self._notes.not_covered.append(
            f"The sync was not played, and no finding is excused, since the base {problem.rstrip('.')}."
        )


def _another_cluster(altered_settings: Sequence[str]) -> str | None:
    """Both sides are played with the change's settings, so the effect of these cannot be compared."""
    if keys := [key for key in altered_settings if key in ("nodes", "kubernetes", "cluster")]:
        return f"The change alters only the settings' {listed(keys)}. Test that with --fail-on any."
    return None


def _with_nodes(base: Bundle, head: Bundle) -> Bundle:
    """Nodes, or a dump, from a file outside git are on both sides."""
    if base.of("Node") or not head.of("Node"):
        return base
    known = {each.ref for each in base.built_in}
    shared = [
        each for each in head.built_in if (each.kind == "Node" or each.dumped) and each.ref not in known
    ]
    return replace(base, built_in=[*base.built_in, *shared])


def _is_felt_later(manifest: Manifest) -> bool:
    strategy = dig(manifest.body, "spec", "updateStrategy")
    held = dig(manifest.body, "spec", "paused") or dig(strategy, "rollingUpdate", "partition")
    return manifest.kind in _FELT_LATER or bool(held) or dig(strategy, "type") == "OnDelete"


def _loses_a_neighbour(change: Change) -> bool:
    """Whether pods go, or lose their labels, that a workload must be placed beside."""
    selectors = [
        term.get("labelSelector")
        for each in change.head.of(*WORKLOADS)
        for term in dig(template_of(each.body), *_BESIDE) or ()
    ]
    return any(
        selects(selector, template_labels(each.before.body))
        and not (each.after and selects(selector, template_labels(each.after.body)))
        for each in change.differences
        if each.before and each.before.kind in WORKLOADS
        for selector in selectors
    )
