"""armadactl's job files."""

from pathlib import Path
from typing import Any

from armada_client.armada.submit_pb2 import JobSubmitRequestItem

from harness.documents import read_documents
from harness.errors import HarnessError
from harness.subjects.armada.wire import Misfit, from_json

_KEYS = ("queue", "jobSetId", "jobs")


def read_job_file(path: Path) -> tuple[str, str, list[Any]]:
    """The queue, the job set and the JobSubmitRequestItems."""
    documents = read_documents(path)
    if not documents:
        raise HarnessError(f"{path} is empty: a job file has queue, jobSetId and jobs")
    document, *others = documents
    if others:  # armadactl drops them without a word
        raise others[0].error("a job file holds one document; put these jobs in a file of their own")
    content = document.value
    if not isinstance(content, dict):
        raise document.error("a job file is a mapping with queue, jobSetId and jobs")
    for key in content.keys() - _KEYS:
        raise document.error(f"{key} is not one of queue, jobSetId and jobs", key)
    for key in ("queue", "jobSetId"):
        if not content.get(key) or not isinstance(content[key], str):
            raise document.error(f"{key} must be a name, in quotes if it looks like a number", key)
    if not content.get("jobs") or not isinstance(content["jobs"], list):
        raise document.error("jobs must be a list of at least one job", "jobs")
    try:
        items = [from_json(JobSubmitRequestItem, job, ("jobs", n)) for n, job in enumerate(content["jobs"])]
    except Misfit as misfit:
        raise document.error(str(misfit), *misfit.keys) from None
    return content["queue"], content["jobSetId"], items
