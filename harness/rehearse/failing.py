"""`--fail-on`: which findings fail the run."""

from collections.abc import Sequence

from harness.errors import HarnessError
from harness.rehearse.findings import Report
from harness.rehearse.kinds import KINDS

NEW, ANY, WARNINGS, NONE = "new", "any", "warnings", "none"
_LEVELS = (NEW, ANY, WARNINGS, NONE)


def parse_fail_on(text: str) -> list[str]:
    words = [word.strip() for word in text.split(",")]
    if unknown := [word for word in words if word not in (*_LEVELS, *KINDS)]:
        choices = ", ".join([*_LEVELS, *KINDS])
        raise HarnessError(f"--fail-on: {unknown[0]!r} is not one of {choices}")
    if NONE in words and len(words) > 1:
        raise HarnessError(f"--fail-on: {NONE} goes with nothing else")
    return words


def widen(report: Report, words: Sequence[str]) -> None:
    """Before acceptances are applied."""
    if ANY in words:
        report.findings, report.existing = [*report.findings, *report.existing], []
        report.warnings, report.existing_warnings = [*report.warnings, *report.existing_warnings], []
    if WARNINGS in words:
        report.findings, report.warnings = [*report.findings, *report.warnings], []


def narrow(report: Report, words: Sequence[str]) -> None:
    if chosen := {*words} - {NEW, ANY, WARNINGS}:
        spared = [each for each in report.findings if each.kind not in chosen]
        report.findings = [each for each in report.findings if each.kind in chosen]
        report.warnings[:0] = spared
        if spared:
            report.assume(f"What --fail-on {','.join(words)} leaves out is shown as a warning.")
