"""A Job's indexes, and whether it has failed or is bound to."""

from harness.kube.objects import Json, annotations_of, condition_of, dig

COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"


def job_failure(job: Json) -> Json | None:
    conditions = (condition_of(job, kind) for kind in ("Failed", "FailureTarget"))
    return next((condition for condition in conditions if condition.get("status") == "True"), None)


def failed_indexes(job: Json) -> set[int]:
    """Those that are never tried again."""
    return indexes_in(dig(job, "status", "failedIndexes"))


def indexes_in(text: str | None) -> set[int]:
    return {index for interval in _intervals(text) for index in interval}


def count_in(text: str | None) -> int:
    return sum(map(len, _intervals(text)))


def completion_index(pod: Json) -> int | None:
    index = str(annotations_of(pod).get(COMPLETION_INDEX))
    return int(index) if index.isdecimal() else None


def is_doomed(job: Json) -> bool:
    """A failed index fails its Job when the others have ended, unless a successPolicy is met before."""
    if not (failed := failed_indexes(job)):
        return False
    completions = job["spec"]["completions"]

    def can_be_met(rule: Json) -> bool:
        among = _intervals(rule.get("succeededIndexes")) or [range(completions)]
        named = sum(map(len, among))
        lost = sum(index in interval for interval in among for index in failed)
        needed: int = rule.get("succeededCount") or named
        return needed <= min(named - lost, completions - len(failed) - 1)

    return not any(map(can_be_met, dig(job, "spec", "successPolicy", "rules") or ()))


def _intervals(text: str | None) -> list[range]:
    """From the API's form, such as `1,3-5`."""
    bounds = (part.split("-") for part in (text or "").split(",") if part)
    return [range(int(each[0]), int(each[-1]) + 1) for each in bounds]
