"""Known findings, which are reported but do not fail a rehearsal."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from harness.documents import Document, read_documents
from harness.errors import HarnessError
from harness.findings import START, Finding
from harness.rehearse.findings import Report

VERSION = 1
_SHAPE = "write `version: 1`, and under `accepted:` a list of entries with `kind` and `object`"


class Acceptance(NamedTuple):
    kind: str
    pattern: str
    where: str
    from_the_start: bool  # what was accepted during a drain, say, is not accepted for good

    def covers(self, finding: Finding) -> bool:
        in_time = self.from_the_start or finding.step != START
        return in_time and finding.kind == self.kind and fnmatchcase(finding.object, self.pattern)


def read_accepted(path: Path) -> list[Acceptance]:
    """A list of accepted findings, or an earlier report in JSON, all of whose findings are then accepted."""
    documents = read_documents(path)
    if not documents:
        return []
    document = documents[0]
    if len(documents) > 1 or not isinstance(document.value, dict):
        raise HarnessError(f"{path}: {_SHAPE}")
    version = document.value.get("version", VERSION)
    if version != VERSION:
        raise document.error(
            f"this kube-harness reads version {VERSION}, not {version!r}; upgrade it", "version"
        )
    keys = [key for key in ("accepted", "findings") if key in document.value]
    if not keys or not all(isinstance(document.value[key], list | None) for key in keys):
        raise document.error(_SHAPE)
    return [
        _entry(document.part(key, index)) for key in keys for index in range(len(document.value[key] or ()))
    ]


def _entry(entry: Document) -> Acceptance:
    match entry.value:
        case {"kind": str(kind), "object": str(pattern)}:
            return Acceptance(kind, pattern, entry.where(), entry.value.get("step", START) == START)
    raise entry.error("an entry needs `kind` and `object`, as a report gives them")


def apply_accepted(report: Report, acceptances: list[Acceptance]) -> None:
    for acceptance in acceptances:
        matching = list(filter(acceptance.covers, (*report.findings, *report.accepted)))
        report.accepted += [finding for finding in matching if finding in report.findings]
        report.findings = [finding for finding in report.findings if finding not in matching]
        if not matching and not report.unsettled:
            report.unused_acceptances.append(f"{acceptance.kind} {acceptance.pattern} ({acceptance.where})")
