"""Which Kubernetes a rehearsal runs on: the one asked for, or else a snapshot's own or the nearest."""

import copy
from dataclasses import replace

from harness.model.versions import DEFAULT, minor_version, parse_version, untested_notice
from harness.providers.choice import provider_named
from harness.rehearse.control_plane import provider_for
from harness.rehearse.findings import Report
from harness.rehearse.inputs.manifest import Bundle
from harness.rehearse.plan import RehearsalPlan
from harness.rehearse.reading import Inputs, read_inputs
from harness.tools.binaries import CONTROL_PLANE, version_in
from harness.tools.pins import supported_version


def read_for_version(plan: RehearsalPlan, report: Report) -> tuple[RehearsalPlan, Inputs, Report]:
    """The plan with its version settled, the inputs as that cluster would get them, and the notes so far."""
    if plan.binaries:
        plan = replace(plan, version=version_in(plan.binaries, CONTROL_PLANE, plan.version))
    elif plan.version:
        plan = replace(plan, version=supported_version(plan.version))
    inputs = read_inputs(plan, notes := copy.deepcopy(report))
    if plan.version or not (own := next(iter(_snapshots(inputs)), None)):
        return plan, inputs, notes
    if parse_version(own) != DEFAULT and any(bundle.charts for bundle in _bundles(inputs)):
        inputs = read_inputs(replace(plan, version=own), notes := report)  # a chart may ask for the version
    return replace(plan, version=nearest(own, provider_named(provider_for(plan)).versions())), inputs, notes


def nearest(version: str, available: list[str]) -> str | None:
    """Of two that are as near, the newer, which knows every field."""
    wanted = parse_version(version)[1]
    return min(reversed(available), key=lambda one: abs(parse_version(one)[1] - wanted), default=None)


def note_version(report: Report, inputs: Inputs) -> None:
    if not (used := report.kubernetes):
        return
    for own in _snapshots(inputs):
        if own == used:
            report.assume(f"The snapshot is of Kubernetes {own}, and is rehearsed on that version.")
        else:
            report.assume(
                f"The snapshot is of Kubernetes {own}, and {used} stands in for it. "
                "--version or --binaries chooses another."
            )
    if notice := untested_notice(used):
        report.assume(notice)


def _snapshots(inputs: Inputs) -> list[str]:
    stated = (bundle.kubernetes for bundle in _bundles(inputs))
    return [minor_version(text) for text in stated if minor_version(text) in text]


def _bundles(inputs: Inputs) -> list[Bundle]:
    base = inputs.base.bundle if inputs.base else None
    return [each for each in (inputs.cluster, inputs.head, base, *(one for _, one in inputs.script)) if each]
