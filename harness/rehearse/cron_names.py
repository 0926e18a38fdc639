"""Findings about a fired Job, as findings about the CronJob that the user wrote."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from harness.findings import Finding
from harness.kube.objects import Ref
from harness.patches import Edit, Field


def naming_cron_jobs(findings: Iterable[Finding], fired: Mapping[Ref, Ref]) -> list[Finding]:
    """`fired` gives the CronJob of each Job. Of two findings that become one, the first is kept."""
    objects = {str(job): str(cron_job) for job, cron_job in fired.items()}
    names = {job.name: cron_job.name for job, cron_job in fired.items()}

    def reworded(text: str) -> str:
        def name(found: re.Match[str]) -> str:
            return f"CronJob{found[1]}{names[found[2]]}" if found[2] in names else found[0]

        return re.sub(r"\bJob([ /](?:[a-z0-9-]+/)?)([a-z0-9.-]*[0-9])", name, text)

    def moved(field: Field) -> Field:
        if field.object not in objects:
            return field
        return Field(objects[field.object], ("spec", "jobTemplate", *field.path))

    kept: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        patches = tuple(
            replace(
                patch,
                summary=reworded(patch.summary),
                edits=tuple(Edit(*moved(edit.field), edit.value) for edit in patch.edits),
            )
            for patch in finding.patches
        )
        renamed = replace(
            finding,
            object=objects.get(finding.object, finding.object),
            cause=reworded(finding.cause),
            fix=reworded(finding.fix),
            patches=patches,
            cause_field=finding.cause_field and moved(finding.cause_field),
        )
        kept.setdefault(renamed.key, renamed)
    return list(kept.values())
