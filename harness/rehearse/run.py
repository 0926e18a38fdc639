"""From a plan to a report."""

import copy
from dataclasses import replace

from harness.rehearse import failing
from harness.rehearse.accepted import apply_accepted
from harness.rehearse.cause_lines import locate_causes
from harness.rehearse.findings import Report
from harness.rehearse.gate.judging import Gate
from harness.rehearse.live.stage import open_live_stage
from harness.rehearse.live.summary import traffic_doubt
from harness.rehearse.nodes import parse_pool
from harness.rehearse.output import keep_output, prepare_output
from harness.rehearse.patching import Written, describe_patches
from harness.rehearse.plan import RehearsalPlan
from harness.rehearse.playing import open_stage
from harness.rehearse.verification import verify_fixes
from harness.rehearse.version import note_version, read_for_version


def rehearse(plan: RehearsalPlan) -> Report:
    report = Report(steps=list(map(str, plan.steps)), live=plan.live)
    list(map(parse_pool, plan.nodes))  # a bad one is refused before anything starts
    plan, inputs, report = read_for_version(plan, report)
    if plan.output:
        prepare_output(plan.output)
    with open_live_stage(plan, inputs) if plan.live else open_stage(plan) as stage:

        def gate_for(each: Written) -> Gate:
            played = each.inputs.with_stand_ins(own := copy.deepcopy(notes))
            return Gate(stage, played, list(map(parse_pool, each.nodes)), own)

        def play(gate: Gate, *, thorough: bool = False) -> Report:
            played = gate.judge(thorough=thorough or plan.live or failing.ANY in plan.fail_on)
            failing.widen(played, plan.fail_on)
            return played

        def replay(patched: Written) -> Report:
            played = play(again := gate_for(patched), thorough=True)  # even if the fix undoes the change
            doubt = again.untested or traffic_doubt(played, plan.traffic)
            return replace(played, unsettled=played.unsettled or doubt)

        written, notes = Written(inputs, plan.nodes), report
        report = play(gate := gate_for(written))
        note_version(report, inputs)
        apply_accepted(report, inputs.acceptances)
        if plan.verify_fixes:
            verify_fixes(report, written, replay)
        failing.narrow(report, plan.fail_on)
        if not (report.findings or report.unsettled):
            report.unsettled = gate.untested or traffic_doubt(report, plan.traffic)
        describe_patches(report, written)
        locate_causes(report, inputs)
        if plan.output:
            keep_output(report, gate.history, plan.output)
    return report
