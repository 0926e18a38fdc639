"""All that a rehearsal reads, before any cluster starts."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.errors import HarnessError
from harness.rehearse.accepted import Acceptance, annotated, mark_added, read_accepted
from harness.rehearse.base import Base, read_base
from harness.rehearse.findings import Report
from harness.rehearse.inputs.manifest import Bundle
from harness.rehearse.inputs.sources import NO_OBJECT, STANDARD_INPUT, Reader, Source
from harness.rehearse.inputs.tree import real
from harness.rehearse.plan import RehearsalPlan
from harness.rehearse.selection import exclusions_of, source_of, sources_of
from harness.rehearse.stand_ins.definitions import StandIn, load_stand_ins
from harness.rehearse.stand_ins.expansion import expand
from harness.rehearse.steps.step import Step
from harness.wording import counted, listed


@dataclass
class Inputs:
    head: Bundle  # what the PATHs hold
    script: list[tuple[Step, Bundle]]  # each step, with the objects that it applies
    base: Base | None
    acceptances: list[Acceptance]
    stand_ins: Sequence[StandIn] = ()
    base_script: list[tuple[Step, Bundle]] | None = None  # the steps, with what is made in the base
    cluster: Bundle | None = None  # a snapshot, among whose objects both sides are played

    def with_stand_ins(self, report: Report) -> "Inputs":
        """What is played. These inputs stay as they were written, which is how a fix patches them."""

        def expanded(start: Bundle, notes: Report) -> tuple[Bundle, list[tuple[Step, Bundle]]]:
            changes = [(bundle, step._replicas) for step, bundle in self.script]
            strict = start is self.head
            start, *later = expand(self.stand_ins, start, changes, notes, strict=strict, cluster=self.cluster)
            return start, [(step, bundle) for (step, _), bundle in zip(self.script, later, strict=True)]

        head, script = expanded(self.head, report)
        base, base_script = self.base, None
        if base and base.bundle:
            base = replace(base, report=copy.deepcopy(base.report))
            try:
                base.bundle, base_script = expanded(base.bundle or Bundle(), base.report)
            except HarnessError as error:  # the change may repair it
                base.bundle, base.unreadable = None, str(error)
        cluster = self.cluster and expand(self.stand_ins, self.cluster, (), report)[0]
        return replace(self, head=head, script=script, base=base, base_script=base_script, cluster=cluster)

    @property
    def unread_changes(self) -> list[str]:
        """Files that gave no object, and that the change adds or edits. Another tool may use them."""
        if not (self.base and self.base.bundle):
            return []
        before = set(self.base.bundle.unread.values())
        return [name for name, digest in self.head.unread.items() if digest not in before]


def read_inputs(plan: RehearsalPlan, report: Report) -> Inputs:
    try:
        return _read(plan, report)
    except OSError as error:  # such as a name that is too long, or a full disk under a scratch folder
        raise HarnessError(f"cannot read {error.filename or 'the input'}: {error.strerror}") from None


def _read(plan: RehearsalPlan, report: Report) -> Inputs:
    settings = plan.settings
    acceptances = read_accepted(plan.accept) if plan.accept else []
    sources = sources_of(plan, settings)
    if not sources:
        raise HarnessError("name a PATH to rehearse, or give `paths` in .kube-harness.yaml")
    changes = [path for step in plan.steps for path in step._paths]
    if [*plan.paths, *plan.base, plan.cluster, *changes].count(STANDARD_INPUT) > 1:
        raise HarnessError("standard input can be read only once")
    stand_in_files = [*plan.stand_ins, *(map(settings.path, settings.items("standIns")) if settings else ())]
    stand_ins = load_stand_ins(stand_in_files)
    if stand_in_files:
        report.assume(f"Stand-ins were read from {listed(stand_in_files)}, and are taken to be right.")
    used = (
        *stand_in_files,
        *changes,
        *plan.base,
        plan.cluster,
        plan.accept,
        plan.output,
        settings and settings.file,
    )
    leaving = [real(Path(path)) for path in used if path]
    bundles: list[Bundle] = []

    def read(sources: list[Source], *, may_be_empty: bool = False) -> Bundle:
        reader = Reader(exclude=exclusions_of(plan, settings), leaving=leaving, kubernetes=plan.version)
        bundle = reader.bundle(sources, report, earlier=bundles)
        if sources and not (bundle.manifests or may_be_empty):  # such as a failed `helm template` in a pipe
            raise HarnessError(f"there is no Kubernetes object in {', '.join(each.path for each in sources)}")
        bundles.append(bundle)
        return bundle

    base = read_base(plan, report)
    removed = {path for path in base.paths if not Path(path).exists()} if base else set()
    for path in sorted(removed):
        report.assume(f"The change removes {path}, and all that it held.")
    # Git keeps no empty folder, so a change may remove a PATH. A pipe that gave nothing is still a fault.
    may_be_empty = bool(base and base.paths) and STANDARD_INPUT not in plan.paths
    head = read([each for each in sources if each.path not in removed], may_be_empty=may_be_empty)
    script = [(step, read([source_of(path, plan, settings) for path in step._paths])) for step in plan.steps]
    if plan.values and not any(bundle.charts for bundle in bundles):
        raise HarnessError("--values is for a Helm chart, and the input has none")
    if strays := sum(reason == NO_OBJECT for reason in report.skipped.values()):
        report.assume(f"Passed over, as not for Kubernetes: {counted(strays, 'file')}.")

    acceptances += [*(settings.acceptances if settings else ()), *annotated(head)]
    if base:
        acceptances = mark_added(acceptances, base.acceptances)
        report.added_acceptances = [str(each) for each in acceptances if each.added]
    acceptances += [each for _, bundle in script for each in annotated(bundle)]
    cluster = Reader().bundle([Source(plan.cluster)], report) if plan.cluster else None
    if cluster and not cluster.of("Node"):
        raise HarnessError(f"--cluster {plan.cluster} has no Node; take it with `kube-harness snapshot`")
    return Inputs(head, script, base, acceptances, stand_ins, cluster=cluster)
