"""--verify-fixes: each patch is applied in memory, and the rehearsal is played again."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from harness.errors import HarnessError, Inconclusive
from harness.findings import Finding
from harness.patches import Patch
from harness.rehearse.findings import Report
from harness.rehearse.patching import Written, apply_patch
from harness.terminal import progress
from harness.wording import listed

MAX_TRIES = 6  # for one finding
MAX_REPLAYS = 100


class Outcome(NamedTuple):
    verified: bool
    reason: str
    obstacle: Finding | None = None  # whose own patch might complete this one


def verify_fixes(report: Report, written: Written, replay: Callable[[Written], Report]) -> None:
    """`replay` plays as `report` was played, with the same seed and base, and accepts nothing."""
    played: dict[str, Report] = {}  # several findings often have one fix

    def play(patch: Patch, patched: Written) -> Report | None:
        key = repr((patch.changes, patch.nodes))
        if key not in played and len(played) < MAX_REPLAYS:
            progress(f"Trying a fix: {patch.summary}")
            try:
                played[key] = replay(patched)
            except (HarnessError, Inconclusive) as error:
                played[key] = Report(unsettled=f"The patched input cannot be played: {error}")
        return played.get(key)

    def verified(finding: Finding) -> Finding:
        due, tried = deque(finding.patches), list[Patch]()
        while due and len(tried) < MAX_TRIES and not (tried and tried[-1].verified):
            if not (applied := apply_patch(written, candidate := due.popleft(), finding.step)):
                continue
            patch, patched = applied
            if (after := play(patch, patched)) is None:
                due.appendleft(replace(patch, reason=f"No more than {MAX_REPLAYS} fixes are tried."))
                break
            outcome = judge_fix(finding, report, after)
            tried.append(replace(patch, verified=outcome.verified, reason=outcome.reason))
            if outcome.obstacle and (completed := _completed(candidate, outcome.obstacle, finding)):
                # A patch that has helped is worth completing before another is tried.
                helped = outcome.obstacle.key != finding.key or finding.is_worse_than(outcome.obstacle)
                due.insert(0 if helped else len(due), completed)
        patches = [*tried, *(each for each in due if each in finding.patches or each.reason)]
        return replace(finding, patches=tuple(sorted(patches, key=lambda each: not each.verified)))

    report.findings = list(map(verified, report.findings))


def judge_fix(finding: Finding, before: Report, after: Report) -> Outcome:
    if after.unsettled:
        return Outcome(False, f"With it, the rehearsal is inconclusive. {after.unsettled}")
    if left := next((each for each in (*after.findings, *after.warnings) if each.key == finding.key), None):
        as_what = "" if left in after.findings else ", as a warning"
        return Outcome(False, f"The finding remains{as_what}: {left.cause}", left)
    known = {each.key: each for each in (*before.existing, *before.accepted, *before.findings)}
    for other in after.findings:
        if other.key not in known or other.is_worse_than(known[other.key]):
            verb = "worsens" if other.key in known else "brings"
            return Outcome(False, f"It {verb} {other.kind} {other.object}: {other.cause}", other)
    if unseen := sorted(after.skipped.keys() - before.skipped.keys()):
        return Outcome(False, f"With it, the rehearsal skips {listed(unseen)}.")
    seen = {*known, *(each.key for each in (*before.warnings, *before.existing_warnings))}
    warnings = [f"{each.kind} {each.object}" for each in after.warnings if each.key not in seen]
    remarks = [f"It brings a warning: {listed(warnings)}."] * bool(warnings)
    remarks += ["What the base already had remains."] * any(
        each.key == finding.key for each in after.existing
    )
    return Outcome(True, " ".join(remarks))


def _completed(patch: Patch, obstacle: Finding, finding: Finding) -> Patch | None:
    """The patch together with the obstacle's best one, unless that would undo it or be tried anyway."""
    alone = {each.summary for each in finding.patches} if obstacle.key == finding.key else set()
    fields = {edit.field for edit in patch.edits}
    for other in obstacle.patches:
        more_nodes = other.nodes and not (patch.edits and alone)
        undoes = obstacle.key != finding.key and any(edit.field in fields for edit in other.edits)
        if more_nodes or not (other.summary in alone or undoes):
            words = "And as much again." if other.summary in patch.summary else other.summary
            return Patch(f"{patch.summary} {words}", patch.edits + other.edits, patch.nodes + other.nodes)
    return None
