"""What every format says, in plain words."""

from harness.findings import START, Finding
from harness.rehearse.findings import Report
from harness.rehearse.formats.patches import patch_lines
from harness.wording import counted, listed

_UNTESTED = (
    "The nodes are simulated and no image was run: every pod starts and is Ready. That leaves untested: real "
    "usage, crashes and probes, eviction under node pressure, traffic, webhooks and operators, "
    "autoscaling, and admission settings that only your provider has."
)
_UNTESTED_LIVE = (
    "The images ran on real kubelets, all on this one machine. That leaves untested: production's load and "
    "latency, load balancers and ingress, network policies, real disks, webhooks and operators, autoscaling, "
    "and admission settings that only your provider has."
)
ADDED_ACCEPTANCES = "Acceptances that this change adds"


def untested(report: Report) -> str:
    return _UNTESTED_LIVE if report.live else _UNTESTED


def setting(report: Report) -> str:
    against = f", compared with {report.base}" if report.base else ""
    if not report.nodes:  # no control plane was started
        return f"Rehearsed nothing{against}"
    steps = f", then {' '.join(report.steps)}" if report.steps else ""
    workloads = counted(report.workloads, "workload")
    workloads += " live" * report.live
    return f"Rehearsed {workloads} on {report.nodes}, Kubernetes {report.kubernetes}{steps}{against}"


def summary(report: Report) -> str:
    if report.unsettled:
        return f"Inconclusive. {report.unsettled}"
    noun = "new finding" if report.existing else "finding"
    parts = [counted(len(report.findings), noun) if report.findings else f"No {noun}s"]
    parts += [f"{len(report.accepted)} accepted"] * bool(report.accepted)
    parts += [counted(len(report.warnings), "warning")] * bool(report.warnings)
    parts += [f"{len(report.existing)} there before"] * bool(report.existing)
    parts += [f"{len(report.fixed)} fixed"] * bool(report.fixed)
    return f"{', '.join(parts)}."


def coverage(report: Report) -> dict[str, list[str]]:
    return _filled({"Covered": report.covered, "Not covered": report.not_covered})


def coverage_lines(report: Report) -> list[str]:
    titled = (f"{title}: {line}" for title, lines in coverage(report).items() for line in lines)
    return [f"{setting(report)}.", *titled]


def remarks(report: Report) -> dict[str, list[str]]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in sorted(report.skipped.items()):
        by_reason.setdefault(reason, []).append(name)
    before = [*map(_mention, report.existing), *(f"warning: {_mention(w)}" for w in report.existing_warnings)]
    return _filled(
        {
            "Fixed by this change": [f"{each.kind} {each.object}" for each in report.fixed],
            "There before this change": before,
            "Accepted": list(map(_mention, report.accepted)),
            ADDED_ACCEPTANCES: report.added_acceptances,
            "Accepted, but no longer found": report.unused_acceptances,
            "Skipped": [f"{listed(names, most=20)}: {reason}" for reason, names in by_reason.items()],
            "Assumed": sorted(report.assumptions),
        }
    )


def when(finding: Finding) -> str:
    return f"in {START}" if finding.step == START else f"after {finding.step}"


def where(finding: Finding) -> list[str]:
    lines = [f"At {finding.location}"] * bool(finding.location)
    return lines + [f"The change removes {finding.removed_at}"] * bool(finding.removed_at)


def details(finding: Finding) -> str:
    """For a format that gives the finding's location in a field of its own."""
    lines = [finding.cause, f"Fix: {finding.fix}", f"Seen {when(finding)}."]
    lines += [f"The change removes {finding.removed_at}."] * bool(finding.removed_at)
    return "\n".join([*lines, *patch_lines(finding)])


def one_line(text: str) -> str:
    return " ".join(text.split())


def _mention(finding: Finding) -> str:
    return f"{finding.kind} {finding.object}" + (f" ({finding.location})" if finding.location else "")


def _filled(sections: dict[str, list[str]]) -> dict[str, list[str]]:
    return {title: lines for title, lines in sections.items() if lines}
