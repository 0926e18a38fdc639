"""A report as text, JSON, JUnit XML or Markdown."""

import json
import re
import textwrap
from collections.abc import Iterator
from xml.etree import ElementTree

from harness.findings import START, Finding
from harness.rehearse.findings import Report
from harness.rehearse.patch_formats import patch_lines, patches_json
from harness.wording import counted, listed

VERSION = 1
UNTESTED = (
    "The nodes are simulated and no image was run: every pod starts and is Ready. That leaves untested: real "
    "usage, crashes and probes, eviction under node pressure, traffic, webhooks and operators, "
    "autoscaling, and admission settings that only your provider has."
)
SUFFIXES = {"text": "txt", "json": "json", "junit": "xml", "markdown": "md"}

_JSON_KEYS = ("kind", "object", "cause", "fix", "mend", "evidence", "step", "figures")
_WIDTH = 100
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_MARKUP = re.compile(r"([\\`*_\[\]<>|&~#@$!])")


def render(report: Report, form: str) -> str:
    text = {"text": _text, "json": _json, "junit": _junit, "markdown": _markdown}[form](report)
    return _CONTROL.sub("?", text) + "\n"


def _setting(report: Report) -> str:
    steps = f", then {' '.join(report.steps)}" if report.steps else ""
    return f"{counted(report.workloads, 'workload')} on {report.nodes}, Kubernetes {report.kubernetes}{steps}"


def _summary(report: Report) -> str:
    if report.unsettled:
        return f"Inconclusive. {report.unsettled}"
    parts = [counted(len(report.findings), "finding") if report.findings else "No findings"]
    parts += [f"{len(report.accepted)} accepted"] * bool(report.accepted)
    parts += [counted(len(report.warnings), "warning")] * bool(report.warnings)
    return f"{', '.join(parts)}."


def _remarks(report: Report) -> dict[str, list[str]]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in sorted(report.skipped.items()):
        by_reason.setdefault(reason, []).append(name)
    sections = {
        "Accepted": [f"{finding.kind} {finding.object}" for finding in report.accepted],
        "Acceptances that this change adds": report.added_acceptances,
        "Accepted, but no longer found": report.unused_acceptances,
        "Skipped": [f"{listed(names, most=20)}: {reason}" for reason, names in by_reason.items()],
        "Assumed": sorted(report.assumptions),
    }
    return {title: lines for title, lines in sections.items() if lines}


def _when(finding: Finding) -> str:
    return f"in {START}" if finding.step == START else f"after {finding.step}"


def _wrapped(text: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _text(report: Report) -> str:
    def block(finding: Finding, label: str = "") -> str:
        heading = f"{label}{finding.kind}  {finding.object}  ({_when(finding)})"
        return "\n".join(
            [heading, _wrapped(finding.cause, "  ", "  "), _wrapped(finding.fix, "  Fix: ", "  ")]
            + [f"  {line}" if line[0] == " " else _wrapped(line, "  ", "  ") for line in patch_lines(finding)]
        )

    blocks = [_wrapped(f"Rehearsed {_setting(report)}")]
    blocks += map(block, report.findings)
    blocks += (block(warning, "warning: ") for warning in report.warnings)
    for title, lines in _remarks(report).items():
        blocks.append("\n".join([title, *(_wrapped(line, "  ", "    ") for line in lines)]))
    return "\n\n".join([*blocks, _wrapped(UNTESTED), _wrapped(_summary(report))])


def _json(report: Report) -> str:
    body: dict[str, object] = vars(report) | {"untested": UNTESTED}
    for name in ("findings", "accepted", "warnings", "existing", "existing_warnings", "fixed"):
        body[name] = [
            {key: getattr(finding, key) for key in _JSON_KEYS} | patches_json(finding)
            for finding in getattr(report, name)
        ]
    body["skipped"] = [{"object": name, "reason": reason} for name, reason in sorted(report.skipped.items())]
    body["assumptions"] = sorted(report.assumptions)
    return json.dumps({"version": VERSION, "verdict": report.verdict, **body}, indent=2)


def _junit(report: Report) -> str:
    suite = ElementTree.Element("testsuite", name="rehearse")

    def case(group: str, name: str, outcome: str | None = None, message: str = "", text: str = "") -> None:
        element = ElementTree.SubElement(suite, "testcase", classname=f"rehearse.{group}", name=name)
        if outcome:
            ElementTree.SubElement(element, outcome, message=message).text = text

    for outcome, findings in (("failure", report.findings), ("skipped", report.accepted)):
        for finding in findings:
            details = f"{finding.cause}\nFix: {finding.fix}\nSeen {_when(finding)}."
            case(finding.kind, finding.object, outcome, finding.cause, details)
    case("cluster", "settles", "error" if report.unsettled else None, report.unsettled or "")
    ElementTree.SubElement(suite, "system-out").text = _text(report)
    suite.set("tests", str(len(suite.findall("testcase"))))
    for attribute, outcome in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{outcome}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return str(ElementTree.tostring(root, encoding="us-ascii", xml_declaration=True), "ascii")


def _markdown(report: Report) -> str:
    def table(title: str, findings: list[Finding]) -> Iterator[str]:
        if findings:
            yield f"\n| {title} | Object | Seen | Cause | Fix |\n|---|---|---|---|---|"
        for each in findings:
            cells = (each.kind, each.object, _when(each), each.cause, each.fix)
            yield f"| {' | '.join(map(_plain, cells))} |"

    lines = [f"## Rehearsal: {_plain(_summary(report).rstrip('.'))}", "", f"{_plain(_setting(report))}."]
    lines += [*table("Finding", report.findings), *table("Warning", report.warnings)]
    for title, remarks in _remarks(report).items():
        lines += ["", f"**{title}**", "", *(f"- {_plain(remark)}" for remark in remarks)]
    return "\n".join([*lines, "", UNTESTED])


def _plain(text: str) -> str:
    """Names and messages come from the input, and must stay text in a pull request's comment."""
    return _MARKUP.sub(r"\\\1", " ".join(text.split()))
