"""Rehearse, and end with the rehearsal's own exit status."""

import os
from dataclasses import replace

from harness.cli.action import job, outcome
from harness.rehearse.formats import render
from harness.rehearse.plan import parse_plan
from harness.rehearse.run import rehearse


def main() -> int:
    with outcome.recording_errors():
        plan = parse_plan(job.words())
        output = plan.output or job.scratch() / "report"
        job.append("GITHUB_OUTPUT", f"report={output.absolute()}\nkey={job.key()}")
        report = rehearse(replace(plan, output=output, base_ref=os.environ["BASE_REF"] or plan.base_ref))
    outcome.record(report)
    for form in dict.fromkeys([plan.format, "github"]):
        print(render(report, form), end="")
    return report.verdict.exit_status
