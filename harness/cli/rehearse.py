"""`kube-harness rehearse`: show what manifests will do, before production does."""

import gc

from harness.rehearse.formats import render
from harness.rehearse.plan import parse_plan


def main(arguments: list[str]) -> int:
    plan = parse_plan(arguments)
    gc.set_threshold(100_000)  # modules and manifests are no garbage, and walking them costs a step's time
    from harness.rehearse.run import rehearse  # after --help has had its chance

    gc.freeze()  # nor need Python walk them as it exits
    report = rehearse(plan)
    # Unbuffered, a short write is silent. The newline is a second write, which then fails.
    print(render(report, plan.format).removesuffix("\n"))
    return report.verdict.exit_status
