"""How far a dumped Job had come. Its earlier failures count against its limits."""

import re

from harness.kube.objects import Json, Ref, merged
from harness.model.jobs import completion_index, count_in, indexes_in
from harness.rehearse.inputs.manifest import Bundle, Manifest

FAILED_BEFORE = "kube-harness.test/failed-indexes"  # those that no step is to blame for

_COUNTS = ("succeeded", "failed")
_LISTS = ("completedIndexes", "failedIndexes")
PROGRESS = (*_COUNTS, *_LISTS)
_INTERVALS = re.compile(r"\d{1,10}(-\d{1,10})?(,\d{1,10}(-\d{1,10})?)*", re.ASCII)
_MOST_FAILED_INDEXES = 100_000  # the API's own limit


def progress_of(job: Manifest) -> Json:
    return {key: job.status[key] for key in PROGRESS if job.status.get(key)}


def resumable_progress(job: Manifest, restored_pods: int) -> Json:
    """A work queue that had a success would never make the pods that could not be restored."""
    lacks_pods = "completions" not in job.spec and restored_pods < job.spec.get("parallelism", 1)
    return merged(progress_of(job), {"succeeded": None} if lacks_pods else {})


def keep_progress(job: Manifest, bundle: Bundle) -> None:
    """Complete its status, and leave it no more parallelism than it has work."""
    _check(job)
    spec, status = job.spec, job.status
    failed = indexes_in(status.get("failedIndexes"))
    if failed:
        job.body["metadata"].setdefault("annotations", {})[FAILED_BEFORE] = status["failedIndexes"]
    if spec.get("completionMode") == "Indexed" and status.get("succeeded"):
        if "completedIndexes" not in status:
            status["completedIndexes"] = _likely_completed(job, failed | _running(job.ref, bundle))
        status["succeeded"] = count_in(status["completedIndexes"])
    if "completions" in spec and progress_of(job):
        left = spec["completions"] - (status.get("succeeded") or 0) - len(failed)
        spec["parallelism"] = max(min(spec.get("parallelism", 1), left), 0)
    elif status.get("succeeded") and isinstance(active := status.get("active"), int):
        spec["parallelism"] = max(active, 0)  # after one success, a work queue starts no more pods


def _check(job: Manifest) -> None:
    """Older API servers take any text for a list of indexes."""
    for key, value in progress_of(job).items():
        if key in _COUNTS and not (type(value) is int and value > 0):
            raise job.document.error(f"status.{key} must be a count", "status", key)
        if key in _LISTS and not (isinstance(value, str) and _INTERVALS.fullmatch(value)):
            raise job.document.error(f'status.{key} must be text such as "1,3-5"', "status", key)
    if count_in(job.status.get("failedIndexes")) > _MOST_FAILED_INDEXES:
        problem = f"status.failedIndexes must be at most {_MOST_FAILED_INDEXES:,} indexes"
        raise job.document.error(problem, "status", "failedIndexes")


def _running(job: Ref, bundle: Bundle) -> set[int]:
    pods = (each for each in bundle.of("Pod") if each.owner_ref == job)
    indexes = (
        completion_index(pod.body) for pod in pods if pod.status.get("phase") in ("Pending", "Running")
    )
    return {index for index in indexes if index is not None}


def _likely_completed(job: Manifest, others: set[int]) -> str:
    """Some snapshots have only their number. The controller starts the lowest first."""
    left, first, intervals = job.status["succeeded"], 0, []
    for other in (*sorted(others), job.spec.get("completions", 0)):
        if (length := min(other - first, left)) > 0:
            intervals.append(f"{first}-{first + length - 1}" if length > 1 else str(first))
            left -= length
        first = other + 1
    return ",".join(intervals)
