"""Jobs that disruptions have failed."""

from collections.abc import Iterator

from harness.findings import Finding
from harness.kube.objects import Json, Ref, annotations_of, dig
from harness.model.jobs import failed_indexes, indexes_in, is_doomed, job_failure
from harness.patches import Patch
from harness.rehearse import kinds
from harness.rehearse.explain.edits import edit, patch, pod_edit
from harness.rehearse.explain.words import Explanation
from harness.rehearse.inputs.job_progress import FAILED_BEFORE
from harness.rehearse.inputs.manifest import template_of


def explain_job(job: Json) -> Iterator[Finding]:
    failure = job_failure(job) or {}
    if failure or (_newly_failed(job) and is_doomed(job)):
        first = "first " * bool(_failure_rules(job))
        yield Explanation(
            f"It fails for good: {_why(job, failure.get('reason'))}.",
            f"add a {first}podFailurePolicy rule that ignores the condition DisruptionTarget",
            failure.get("message") or f"failedIndexes: {dig(job, 'status', 'failedIndexes')}",
            (_ignoring_disruptions(job),),
        ).finding(kinds.JOB_FAILED, Ref.of(job), jobs=1)


def _why(job: Json, reason: str | None) -> str:
    spec, lost = job["spec"], len(_newly_failed(job))
    if reason == "PodFailurePolicy":
        return "its podFailurePolicy fails the Job for a disrupted pod"
    if reason == "BackoffLimitExceeded" or not lost:
        return f"a disrupted pod counts as a failure, and backoffLimit is {spec['backoffLimit']}"
    limits = [f"backoffLimitPerIndex is {spec['backoffLimitPerIndex']}"]
    if any(rule["action"] == "FailIndex" for rule in _failure_rules(job)):
        limits.append("its podFailurePolicy has a FailIndex rule")
    if reason == "MaxFailedIndexesExceeded":
        limits.append(f"maxFailedIndexes is {spec['maxFailedIndexes']}")
    indexes = "1 index is" if lost == 1 else f"{lost:,} indexes are"
    unmet = ", and its successPolicy cannot be met" * bool("successPolicy" in spec and is_doomed(job))
    return f"{indexes} never retried after a disruption, as {' and '.join(limits)}{unmet}"


def _newly_failed(job: Json) -> set[int]:
    return failed_indexes(job) - indexes_in(annotations_of(job).get(FAILED_BEFORE))


def _failure_rules(job: Json) -> list[Json]:
    return dig(job, "spec", "podFailurePolicy", "rules") or []


def _ignoring_disruptions(job: Json) -> Patch:
    """The first rule that matches decides."""
    rule = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}
    restarts = template_of(job)["spec"]["restartPolicy"] != "Never"
    return patch(
        "do not count a disrupted pod as a failure",
        edit(job, "spec", "podFailurePolicy", "rules", to=[rule, *_failure_rules(job)]),
        *[pod_edit(job, "restartPolicy", to="Never")] * restarts,
    )
