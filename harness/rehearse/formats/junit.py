"""A report as JUnit XML: a test case for each finding, after those that say what was covered."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from harness.findings import Finding
from harness.rehearse.findings import Report
from harness.rehearse.formats import phrases
from harness.rehearse.formats.text import as_text
from harness.terminal import printable


def as_junit(report: Report) -> str:
    suite = Element("testsuite", name="rehearse")

    def case(group: str, name: str, outcome: str | None = None, message: str = "", text: str = "") -> Element:
        element = SubElement(suite, "testcase", classname=f"rehearse.{group}", name=printable(name))
        if outcome:
            SubElement(element, outcome, message=printable(message)).text = printable(text)
        elif text:
            SubElement(element, "system-out").text = printable(text)
        return element

    def about(finding: Finding, group: str, outcome: str | None, label: str = "") -> None:
        text = "\n".join([*phrases.where(finding)[: bool(finding.location)], phrases.details(finding)])
        element = case(group, finding.object, outcome, label + finding.cause, text)
        if finding.location:
            element.attrib |= {"file": printable(finding.location.file), "line": str(finding.location.line)}

    case("coverage", "covered", text="\n".join(phrases.coverage_lines(report)))
    for sentence in report.not_covered:
        case("coverage", sentence, "skipped", "Not covered")
    for finding in report.findings:
        about(finding, finding.kind, "failure")
    for label, findings in (("", report.accepted), ("There before this change: ", report.existing)):
        for finding in findings:
            about(finding, finding.kind, "skipped", label)
    for group, findings in (("warning", report.warnings), ("fixed", report.fixed)):
        for finding in findings:
            about(finding, f"{group}.{finding.kind}", None)
    for acceptance in report.added_acceptances:
        case("added-acceptance", acceptance)
    case("cluster", "settles", "error" if report.unsettled else None, report.unsettled or "")
    SubElement(suite, "system-out").text = as_text(report)
    suite.set("tests", str(len(suite.findall("testcase"))))
    for attribute, outcome in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"testcase/{outcome}"))))
    root = Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return str(ElementTree.tostring(root, encoding="us-ascii", xml_declaration=True), "ascii")
