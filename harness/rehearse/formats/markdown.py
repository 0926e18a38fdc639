"""A report for a pull request's comment or a job's summary."""

import re
from bisect import bisect_right
from typing import NamedTuple

from harness.findings import Finding
from harness.rehearse.findings import Report
from harness.rehearse.formats import phrases
from harness.rehearse.formats.patches import patch_lines
from harness.rehearse.formats.phrases import one_line
from harness.terminal import printable
from harness.wording import shorten

_LONGEST = 4000  # characters of one message
_LONGEST_NAME = 500
_FEW = 10  # items of a lesser list, once the report must be cut
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$!]")
# GitHub finds mentions, references, addresses and emoji after it has undone backslashes, but not in code.
_LINKED = re.compile(r"[@#]|://|www\.|GH-\d|:[\w+-]+:", re.IGNORECASE)


class _Section(NamedTuple):
    opening: str
    items: list[str]
    closing: str = ""
    is_main: bool = False

    def written(self, most: int) -> str:
        items = self.items[: most if self.is_main else min(most, _FEW)] if most >= 0 else self.items
        left = len(self.items) - len(items)
        rest = [f"\n*{left:,} more: see the job's log, or the full report.*"] * bool(left)
        return "\n".join([self.opening, "", *items, *rest, self.closing]).rstrip()


def as_markdown(report: Report, *, title: str = "Rehearsal", limit: int | None = None) -> str:
    """Past `limit` bytes, lists lose their last items and say how many."""
    verdict = "Inconclusive" if report.unsettled else phrases.summary(report).rstrip(".")
    lead = [f"## {plain(title, _LONGEST_NAME)}: {verdict}"]
    lead += map(plain, filter(None, [report.unsettled, f"{phrases.setting(report)}."]))
    sections = _sections(report)

    def written(most: int) -> str:
        parts = (section.written(most) for section in sections)
        return printable("\n\n".join([*lead, *parts, f"<sub>{phrases.untested(report)}</sub>"]))

    whole = written(-1)
    if limit is None or len(whole.encode()) <= limit:
        return whole
    counts = range(1, max((len(section.items) for section in sections), default=0) + 1)
    return written(bisect_right(counts, limit, key=lambda most: len(written(most).encode())))


def plain(text: str, longest: int = _LONGEST) -> str:
    """Names and messages come from the input, and must stay text."""
    words = shorten(printable(one_line(text)), longest).split()
    escaped = " ".join(_code(w) if _LINKED.search(w) else _MARKUP.sub(r"\\\g<0>", w) for w in words)
    return re.sub(r"^(\d+(?=[.)](?: |$))|(?=[-+=/:]))", r"\1\\", escaped)  # or it would start a list


def _code(text: str) -> str:
    return "`" + _verbatim(shorten(one_line(text), _LONGEST_NAME)).replace("`", "'") + "`"


def _verbatim(text: str) -> str:
    return text.replace("\n", " ").replace("<!--", "<! --")  # by which programs find their own comments


def _sections(report: Report) -> list[_Section]:
    def bullets(lines: list[str]) -> list[str]:
        return [f"- {plain(line)}" for line in lines]

    remarks = phrases.remarks(report)
    shown = phrases.coverage(report) | {phrases.ADDED_ACCEPTANCES: remarks.pop(phrases.ADDED_ACCEPTANCES, [])}
    sections = [_Section(f"**{title}**", bullets(lines)) for title, lines in shown.items()]
    for title, findings in (("Findings", report.findings), ("Warnings", report.warnings)):
        sections.append(_Section(f"### {title}", list(map(_block, findings)), is_main=title == "Findings"))
    for title, lines in remarks.items():
        opening = f"<details><summary>{title} ({len(lines):,})</summary>"
        sections.append(_Section(opening, bullets(lines), "\n</details>"))
    return [section for section in sections if section.items]


def _block(finding: Finding) -> str:
    place = f"At {_code(str(finding.location))}, " if finding.location else "Seen "
    removal = f" The change removes {_code(str(finding.removed_at))}." if finding.removed_at else ""
    lines = [f"#### {plain(finding.kind)} {_code(finding.object)}", ""]
    lines += [f"{place}{plain(phrases.when(finding))}.{removal}", ""]
    lines += [plain(finding.cause), "", f"**Fix:** {plain(finding.fix)}", ""]
    for line in patch_lines(finding):
        # An indented block of code has no fence that its text could close.
        lines += [f"  {_verbatim(shorten(line, _LONGEST))}"] if line[0] == " " else ["", plain(line), ""]
    return re.sub(r"\n{3,}", "\n\n", "\n".join([*lines, ""]))
