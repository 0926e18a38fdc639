"""`kube-harness rehearse`: show what manifests will do, before production does."""

import sys

from harness.rehearse.formats import render
from harness.rehearse.plan import parse_plan


def main(arguments: list[str]) -> int:
    plan = parse_plan(arguments)
    from harness.rehearse.run import rehearse  # after --help has had its chance

    report = rehearse(plan)
    sys.stdout.write(render(report, plan.format))
    return report.verdict.exit_status
