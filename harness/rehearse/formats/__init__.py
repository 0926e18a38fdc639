"""A report in each of its formats."""

from harness.rehearse.findings import Report
from harness.rehearse.formats.annotations import as_annotations
from harness.rehearse.formats.json_report import as_json
from harness.rehearse.formats.junit import as_junit
from harness.rehearse.formats.markdown import as_markdown
from harness.rehearse.formats.sarif import as_sarif
from harness.rehearse.formats.text import as_text

_FORMATS = {
    "text": (as_text, "txt"),
    "json": (as_json, "json"),
    "junit": (as_junit, "xml"),
    "markdown": (as_markdown, "md"),
    "sarif": (as_sarif, "sarif"),
    "github": (as_annotations, "github"),
}
SUFFIXES = {form: suffix for form, (_, suffix) in _FORMATS.items()}


def render(report: Report, form: str) -> str:
    return _FORMATS[form][0](report) + "\n"
