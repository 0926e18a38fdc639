"""A finding's patches, for the formats of a report."""

import json

from harness.findings import Finding
from harness.kube.objects import Json
from harness.patches import Patch

_STATUS = {True: "verified", False: "not verified", None: "not tried"}


def patches_json(finding: Finding) -> Json:
    """The keys that a finding gains."""
    field = finding.cause_field
    return {
        "cause_field": field and {"object": field.object, "path": list(field.path)},
        "patches": [
            {
                "summary": patch.summary,
                "status": _STATUS[patch.verified],
                "reason": patch.reason,
                "changes": list(patch.changes),
                "nodes": list(patch.nodes),
            }
            for patch in finding.patches
        ],
    }


def patch_lines(finding: Finding) -> list[str]:
    """The best patch, and any other that was tried. An indented line is to be copied, so do not wrap it."""
    lines = []
    for index, patch in enumerate(finding.patches):
        if not index or patch.verified is not None:
            lines.append(f"Patch ({_STATUS[patch.verified]}): {patch.summary} {patch.reason}".rstrip())
        if not index:
            lines += (f"  {line}" for line in _changes(patch))
    return lines


def _changes(patch: Patch) -> list[str]:
    lines = []
    for change in patch.changes:
        name = change["object"] + (f" in {change['file']}" if change["file"] else "")
        parts = change.get("patch") or filter(None, [change.get("manifest")])
        lines += [f"{change['action']} {name}", *(f"- {json.dumps(part)}" for part in parts)]
    return lines + [f"--nodes {pool}" for pool in patch.nodes]
