"""A report as GitHub's workflow commands, which show as annotations on the lines of a pull request."""

from harness.findings import Finding
from harness.rehearse.findings import Report
from harness.rehearse.formats import phrases
from harness.terminal import printable

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def as_annotations(report: Report) -> str:
    lead = "\n".join([*phrases.coverage_lines(report), phrases.summary(report)])
    lines = [annotation("error" if report.unsettled else "notice", lead, title="Rehearsal")]
    lines += (_about(finding, "error") for finding in report.findings)
    lines += (annotation("warning", each, title="Added acceptance") for each in report.added_acceptances)
    lines += (_about(finding, "warning") for finding in report.warnings)
    return "\n".join(lines)


def annotation(level: str, message: str, **properties: object) -> str:
    written = (f"{key}={printable(str(value)).translate(_IN_PROPERTY)}" for key, value in properties.items())
    return f"::{level} {','.join(written)}::{printable(message).translate(_IN_MESSAGE)}"


def _about(finding: Finding, level: str) -> str:
    place = finding.location._asdict() if finding.location else {}
    return annotation(level, phrases.details(finding), **place, title=f"{finding.kind} {finding.object}")
