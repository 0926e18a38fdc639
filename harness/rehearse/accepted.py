"""Known findings, which are reported but do not fail a rehearsal."""

import glob
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from harness.documents import Document
from harness.errors import HarnessError
from harness.findings import START, SYNC, Finding
from harness.kube.objects import dig
from harness.rehearse.findings import Report
from harness.rehearse.inputs.manifest import Bundle
from harness.rehearse.inputs.tree import Tree

VERSION = 1
ANNOTATION = "accept.kube-harness.test/"  # and then the kind of finding
_SHAPE = "write `version: 1`, and under `accepted:` a list of entries with `kind` and `object`"


class Acceptance(NamedTuple):
    kind: str
    pattern: str
    where: str
    from_the_start: bool  # what was accepted during a drain, say, is not accepted for good
    reason: str = ""
    added: bool = False  # by the change itself, so that a reviewer must see it

    def __str__(self) -> str:
        return f"{self.kind} {self.pattern} ({self.where}){': ' * bool(self.reason)}{self.reason}"

    def covers(self, finding: Finding) -> bool:
        in_time = self.from_the_start or finding.step not in (START, SYNC)
        return in_time and finding.kind == self.kind and fnmatchcase(finding.object, self.pattern)


def read_accepted(path: Path, tree: Tree | None = None) -> list[Acceptance]:
    """A list of accepted findings, or an earlier report in JSON, all of whose findings are then accepted."""
    documents = (tree or Tree.around(path)).documents(path)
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


def acceptances_in(entries: Iterable[Document]) -> list[Acceptance]:
    """Those of the settings, where each needs a reason."""
    acceptances = list(map(_entry, entries))
    if bare := next((each for each in acceptances if not each.reason), None):
        raise HarnessError(f"{bare.where}: give a `reason` for accepting {bare.kind}")
    return acceptances


def annotated(bundle: Bundle, *, strict: bool = True) -> list[Acceptance]:
    """What objects accept for themselves. Unless `strict`, an annotation with no reason is passed over."""
    acceptances = []
    for manifest in (*bundle.built_in, *bundle.custom):
        annotations = dig(manifest.document.value, "metadata", "annotations") or {}
        # A Deployment's controller copies its annotations to its ReplicaSets.
        for key in (key for key in annotations if key.startswith(ANNOTATION) and not manifest.owner):
            kind, reason = key.removeprefix(ANNOTATION), annotations[key]
            where = manifest.document.where("metadata", "annotations", key)
            if isinstance(reason, str) and reason.strip():
                acceptances.append(
                    Acceptance(kind, glob.escape(str(manifest.ref)), where, True, reason.strip())
                )
            elif strict:
                raise HarnessError(f"{where}: give the reason for accepting {kind} as the annotation's value")
    return acceptances


def mark_added(acceptances: list[Acceptance], before: list[Acceptance]) -> list[Acceptance]:
    """One that only moved, or has a new reason, is not added. One that now covers more is."""
    known = {(each.kind, each.pattern, wide) for each in before for wide in {each.from_the_start, False}}
    return [
        each._replace(added=(each.kind, each.pattern, each.from_the_start) not in known)
        for each in acceptances
    ]


def _entry(entry: Document) -> Acceptance:
    match entry.value:
        case {"kind": str(kind), "object": str(pattern)}:
            step, reason = entry.value.get("step", START), str(entry.value.get("reason") or "").strip()
            return Acceptance(kind, pattern, entry.where(), step in (START, SYNC), reason)
    raise entry.error("an entry needs `kind` and `object`, as a report gives them")


def apply_accepted(report: Report, acceptances: list[Acceptance]) -> None:
    for acceptance in acceptances:
        matching = list(filter(acceptance.covers, (*report.findings, *report.accepted)))
        report.accepted += [finding for finding in matching if finding in report.findings]
        report.findings = [finding for finding in report.findings if finding not in matching]
        in_use = matching or any(map(acceptance.covers, report.existing))
        if not in_use and report.kubernetes and not report.unsettled:
            report.unused_acceptances.append(f"{acceptance.kind} {acceptance.pattern} ({acceptance.where})")
