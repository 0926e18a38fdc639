"""From a plan to a report."""

import copy

from harness.rehearse.accepted import apply_accepted
from harness.rehearse.cause_lines import locate_causes
from harness.rehearse.findings import Report
from harness.rehearse.nodes import parse_pool
from harness.rehearse.output import keep_output, prepare_output
from harness.rehearse.patching import Written, describe_patches
from harness.rehearse.plan import RehearsalPlan
from harness.rehearse.playing import open_stage
from harness.rehearse.reading import read_inputs
from harness.rehearse.scenario import Scenario
from harness.rehearse.verification import verify_fixes


def rehearse(plan: RehearsalPlan) -> Report:
    report = Report(steps=list(map(str, plan.steps)))
    list(map(parse_pool, plan.nodes))  # a bad one is refused before anything starts
    inputs = read_inputs(plan, report)
    if plan.output:
        prepare_output(plan.output)
    with open_stage(plan) as stage:

        def play(each: Written) -> Report:
            pools = list(map(parse_pool, each.nodes))
            played = each.inputs.with_stand_ins(own := copy.deepcopy(notes))
            return stage.play(Scenario(played.head, played.script, pools), own)

        written, notes = Written(inputs, plan.nodes), report
        report, history = play(written), stage.history
        apply_accepted(report, inputs.acceptances)
        if plan.verify_fixes:
            verify_fixes(report, written, play)
        describe_patches(report, written)
        locate_causes(report, inputs)
        if plan.output:
            keep_output(report, history, plan.output)
    return report
