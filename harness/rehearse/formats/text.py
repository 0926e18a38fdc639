"""A report for a terminal or a job's log."""

import textwrap

from harness.findings import Finding
from harness.rehearse.findings import Report
from harness.rehearse.formats import phrases
from harness.rehearse.formats.patches import patch_lines
from harness.rehearse.formats.phrases import one_line
from harness.terminal import printable

_WIDTH = 100


def as_text(report: Report) -> str:
    blocks = [_wrapped(phrases.setting(report)), *_lists(phrases.coverage(report))]
    blocks += map(_block, report.findings)
    blocks += (_block(warning, "warning: ") for warning in report.warnings)
    blocks += _lists(phrases.remarks(report))
    blocks += [_wrapped(phrases.untested(report)), _wrapped(phrases.summary(report))]
    return printable("\n\n".join(blocks))


def _block(finding: Finding, label: str = "") -> str:
    lines = [f"{label}{finding.kind}  {one_line(finding.object)}  ({one_line(phrases.when(finding))})"]
    lines += (f"  {one_line(line)}" for line in phrases.where(finding))
    lines += [_wrapped(finding.cause, "  ", "  "), _wrapped(finding.fix, "  Fix: ", "  ")]
    for line in patch_lines(finding):
        lines.append("  " + line.replace("\n", " ") if line[0] == " " else _wrapped(line, "  ", "  "))
    return "\n".join(lines)


def _lists(sections: dict[str, list[str]]) -> list[str]:
    return [
        "\n".join([title, *(_wrapped(line, "  ", "    ") for line in lines)])
        for title, lines in sections.items()
    ]


def _wrapped(text: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )
