"""A report as SARIF 2.1.0, for code scanning. Only what fails the run has the level `error`."""

import hashlib
import json
from importlib.metadata import version
from urllib.parse import quote

from harness.findings import Finding, FindingKind, Location
from harness.kube.objects import Json
from harness.rehearse.findings import Report
from harness.rehearse.formats import phrases
from harness.rehearse.formats.json_report import dumped
from harness.rehearse.kinds import KINDS
from harness.terminal import printable

# Viewers show results and little else, so a run without any would look clean.
_INCONCLUSIVE = FindingKind("inconclusive", "The rehearsal supports neither a pass nor a failure")
_NO_FILE = Location("no-file", 1)  # GitHub refuses a result that has no location
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LITERAL = str.maketrans({"{": "{{", "}": "}}", "[": r"\[", "]": r"\]", "\\": "\\\\"})


def as_sarif(report: Report) -> str:
    new = {"baselineState": "new"} if report.base else {}
    groups: list[tuple[list[Finding], Json]] = [
        ([Finding(_INCONCLUSIVE, "", report.unsettled)] if report.unsettled else [], {"level": "error"}),
        (report.findings, {"level": "error", **new}),
        (report.warnings, {"level": "warning", **new}),
        (report.existing + report.existing_warnings, {"level": "note", "baselineState": "unchanged"}),
        (report.accepted, {"level": "note", "suppressions": [{"kind": "external"}], **new}),
    ]
    found = [finding.kind for findings, _ in groups for finding in findings]  # a plugin has kinds too
    notices = [
        *[("error", phrases.summary(report))] * bool(report.unsettled),
        *(
            ("note", line)
            for line in [f"{phrases.setting(report)}.", *report.covered, phrases.untested(report)]
        ),
        *(("warning", f"Not covered: {line}") for line in report.not_covered),
        *(("warning", f"The change adds an acceptance: {line}") for line in report.added_acceptances),
    ]
    invocation = {
        "executionSuccessful": not report.unsettled,
        "exitCode": report.verdict.exit_status,
        "toolExecutionNotifications": [{"level": level, "message": _text(line)} for level, line in notices],
    }
    rules = list(map(_rule, dict.fromkeys([*KINDS.values(), _INCONCLUSIVE, *found])))
    run = {
        "tool": {"driver": {"name": "kube-harness", "version": version("kube-harness"), "rules": rules}},
        "invocations": [invocation],
        "results": [_result(finding) | standing for findings, standing in groups for finding in findings],
    }
    return dumped({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(kind: FindingKind) -> Json:
    meaning = _text(kind.meaning)
    return {"id": kind, "shortDescription": meaning, "fullDescription": meaning, "help": meaning}


def _result(finding: Finding) -> Json:
    file, line = finding.location or _NO_FILE
    place = {"artifactLocation": {"uri": quote(file, errors="replace")}, "region": {"startLine": line}}
    message = f"{finding.object}: {phrases.details(finding)}" if finding.object else finding.cause
    # Of the kind and object alone, so that it survives a moved line and other figures.
    fingerprint = hashlib.sha256(json.dumps(finding.key).encode()).hexdigest()
    return {
        "ruleId": finding.kind,
        "message": _text(message),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"kindAndObject/v1": fingerprint},
        "properties": {"object": finding.object, "step": finding.step, "figures": finding.figures},
    }


def _text(text: str) -> Json:
    """In a message, {0} is a placeholder and [a](b) a link."""
    return {"text": printable(text).translate(_LITERAL)}
