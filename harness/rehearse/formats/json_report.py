"""A report for programs. A later release may add keys, and nothing else."""

import json

from harness.findings import Finding
from harness.kube.objects import Json
from harness.rehearse.findings import Report
from harness.rehearse.formats.patches import patches_json
from harness.rehearse.formats.phrases import untested

VERSION = 1

_KEYS = ("kind", "object", "cause", "fix", "mend", "evidence", "step", "figures")


def as_json(report: Report) -> str:
    body: Json = {"version": VERSION, "verdict": report.verdict}
    body |= {"covered": report.covered, "not_covered": report.not_covered}
    body |= vars(report) | {"untested": untested(report)}
    for name in ("findings", "accepted", "warnings", "existing", "existing_warnings", "fixed"):
        body[name] = list(map(_entry, body[name]))
    body["skipped"] = [{"object": name, "reason": reason} for name, reason in sorted(report.skipped.items())]
    body["assumptions"] = sorted(report.assumptions)
    return dumped(body)


def dumped(body: Json) -> str:
    """A CI runner obeys `##[` anywhere in its log. Escaped, it is the same JSON."""
    return json.dumps(body, indent=2).replace("##", r"#\u0023")


def _entry(finding: Finding) -> Json:
    file, line = finding.location or (None, None)
    removed_at = finding.removed_at._asdict() if finding.removed_at else None
    place = {"file": file, "line": line, "removed_at": removed_at}
    return {key: getattr(finding, key) for key in _KEYS} | place | patches_json(finding)
