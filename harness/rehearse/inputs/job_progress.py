"""How far a dumped Job had come. Its earlier failures count against its limits."""

import re
from itertools import islice

from harness.kube.objects import Json, Ref
from harness.model.jobs import completion_index, indexes_in
from harness.rehearse.inputs.manifest import Bundle, Manifest

FAILED_BEFORE = "kube-harness.test/failed-indexes"  # those that no step is to blame for

_COUNTS = ("succeeded", "failed")
_LISTS = ("completedIndexes", "failedIndexes")
PROGRESS = (*_COUNTS, *_LISTS)
_INTERVALS = re.compile(r"\d{1,6}(-\d{1,6})?(,\d{1,6}(-\d{1,6})?)*", re.ASCII)


def progress_of(job: Manifest) -> Json:
    return {key: job.status[key] for key in PROGRESS if job.status.get(key)}


def keep_progress(job: Manifest, bundle: Bundle) -> None:
    """Complete its status, and leave it no more parallelism than it has work."""
    _check(job)
    spec, status = job.spec, job.status
    failed = indexes_in(status.get("failedIndexes"))
    if failed:
        job.body["metadata"].setdefault("annotations", {})[FAILED_BEFORE] = status["failedIndexes"]
    if spec.get("completionMode") == "Indexed" and status.get("succeeded"):
        status.setdefault("completedIndexes", _likely_completed(job, failed | _running(job.ref, bundle)))
        status["succeeded"] = len(indexes_in(status["completedIndexes"]))
    if "completions" in spec and progress_of(job):
        left = spec["completions"] - status.get("succeeded", 0) - len(failed)
        spec["parallelism"] = max(min(spec.get("parallelism", 1), left), 0)


def _check(job: Manifest) -> None:
    """Older API servers take any text for a list of indexes."""
    for key, value in progress_of(job).items():
        if key in _COUNTS and not (type(value) is int and value > 0):
            raise job.document.error(f"status.{key} must be a count", "status", key)
        if key in _LISTS and not (isinstance(value, str) and _INTERVALS.fullmatch(value)):
            raise job.document.error(f'status.{key} must be text such as "1,3-5"', "status", key)


def _running(job: Ref, bundle: Bundle) -> set[int | None]:
    pods = (each for each in bundle.of("Pod") if each.owner_ref == job)
    return {completion_index(pod.body) for pod in pods if pod.status.get("phase") in ("Pending", "Running")}


def _likely_completed(job: Manifest, others: set[int | None]) -> str:
    """Some snapshots have only their number. The controller starts the lowest first."""
    candidates = (str(index) for index in range(job.spec.get("completions", 0)) if index not in others)
    return ",".join(islice(candidates, job.status["succeeded"]))
