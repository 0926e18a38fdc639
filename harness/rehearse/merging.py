"""One report from those of several plays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from harness.findings import Finding
from harness.rehearse.findings import Report


def merged(reports: Sequence[Report]) -> Report:
    """Whatever any of them shows, each finding at its worst."""
    report = Report(
        **{each.name: _united([getattr(one, each.name) for one in reports]) for each in fields(Report)}
    )
    report.steps = reports[0].steps
    failing = {finding.key for finding in report.findings}
    report.warnings = [warning for warning in report.warnings if warning.key not in failing]
    return report


def over_placements(reports: Mapping[int, Report]) -> Report:
    """From one report a seed. Each finding says how many of them show it, and which replays it."""
    report = merged(list(reports.values()))
    if len(reports) == 1:
        return report
    for name in ("findings", "warnings"):
        seen = {seed: {each.key: each for each in getattr(one, name)} for seed, one in reports.items()}
        setattr(report, name, [_counted(each, seen) for each in getattr(report, name)])
    if report.unsettled:
        report.unsettled += f" Replay it with --seed {max(reports)}."
    report.assume(f"{len(reports)} placements were tried, with the seeds {min(reports)} to {max(reports)}.")
    return report


def _counted(finding: Finding, seen: Mapping[int, Mapping[tuple[str, str], Finding]]) -> Finding:
    showing = {seed: found[finding.key] for seed, found in seen.items() if finding.key in found}
    seed = next(seed for seed, each in showing.items() if each.cause == finding.cause)
    tally = f"Seen in {len(showing)} of {len(seen)} placements; replay it with --seed {seed}."
    return replace(finding, cause=f"{finding.cause} {tally}")


def _united(values: list[Any]) -> Any:
    if isinstance(values[0], dict):
        return {key: item for value in values for key, item in value.items()}
    if isinstance(values[0], set):
        return set().union(*values)
    if not isinstance(values[0], list):
        return next(filter(None, values), values[0])
    items = [item for value in values for item in value]
    if items and isinstance(items[0], Finding):
        return _worst(items)
    united = list(values[0])
    united.extend(item for item in items[len(united) :] if item not in united)
    return united


def _worst(findings: Iterable[Finding]) -> list[Finding]:
    """The words are those of the last one that was worse in any figure. Each figure is the highest seen."""
    worst: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        known = worst.setdefault(finding.key, finding)
        if finding.is_worse_than(known):
            higher = {name: n for name, n in known.figures.items() if n > finding.figures.get(name, 0)}
            worst[finding.key] = replace(finding, figures={**finding.figures, **higher})
    return list(worst.values())
