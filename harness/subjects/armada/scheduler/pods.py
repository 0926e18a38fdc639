"""The pod of a job, and what its end means."""

import copy

from harness.kube.nodes import HOSTNAME
from harness.kube.objects import Json, dig
from harness.kube.pods import containers_of
from harness.subjects.armada.scheduler.intake import Entry
from harness.subjects.armada.scheduler.settings import POOL

RUN_LABEL = "armada_job_run_id"
_HOPELESS = ("InvalidImageName", "ErrImageNeverPull")
_PULL_SECONDS = 90


def pod_for(entry: Entry, *, hostname: str, class_override: str | None, labels: dict[str, str]) -> Json:
    job, spec = entry.job, copy.deepcopy(entry.spec)
    spec["restartPolicy"] = "Never"
    # Through a selector, kube-scheduler holds the pod back while a victim shuts down.
    spec["nodeSelector"] = spec.get("nodeSelector", {}) | {HOSTNAME: hostname}
    if class_override is not None:
        spec["priorityClassName"] = class_override
    variables = {"ARMADA_JOB_ID": job.id, "ARMADA_QUEUE": job.queue, "ARMADA_JOB_SET_ID": entry.job_set}
    if job.gang:
        variables |= {"ARMADA_GANG_ID": job.gang.id, "ARMADA_GANG_CARDINALITY": str(job.gang.size)}
    for container in containers_of(spec):
        env = container.setdefault("env", [])
        taken = {variable.get("name") for variable in env}
        env += [{"name": name, "value": value} for name, value in variables.items() if name not in taken]
    metadata = {
        "name": f"armada-{job.id}-0",
        "namespace": entry.namespace,
        "labels": {
            **entry.labels,
            **labels,
            "armada_job_id": job.id,
            RUN_LABEL: entry.runs[-1].id,
            "armada_queue_id": job.queue,
            "armada_pod_number": "0",
            "armada_pod_count": "1",
            "armada_preemptible": str(job.priority_class.preemptible).lower(),
        },
        "annotations": {
            **entry.annotations,
            "armada_jobset_id": entry.job_set,
            "armada_owner": entry.owner,
            "armadaproject.io/pool": POOL,
        },
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def container_statuses(pod: Json) -> list[Json]:
    return [
        *(dig(pod, "status", "initContainerStatuses") or ()),
        *(dig(pod, "status", "containerStatuses") or ()),
    ]


def failure_of(pod: Json) -> Json:
    """The fields of the failed event, for a pod in phase Failed."""
    statuses = [
        {
            "name": status["name"],
            "exitCode": end["exitCode"],
            "reason": end.get("reason", ""),
            "message": end.get("message", ""),
            "cause": "OOM" if end.get("reason") == "OOMKilled" else "Error",
        }
        for status in container_statuses(pod)
        if (end := dig(status, "state", "terminated"))
    ]
    complaints = (
        "Container {name} failed with exit code {exitCode} because {reason}: {message}".format_map(status)
        for status in statuses
        if status["exitCode"]
    )
    cause = pod["status"].get("reason")
    if cause not in ("Evicted", "DeadlineExceeded"):
        cause = "OOM" if any(status["cause"] == "OOM" for status in statuses) else "Error"
    return {
        "reason": pod["status"].get("message") or "\n".join(complaints),
        "cause": cause,
        "failure_category": _category(cause, [status["exitCode"] for status in statuses]),
        "container_statuses": statuses,
    }


def _category(cause: str, exit_codes: list[int]) -> str:
    """An operator configures these. They are the ones that Armada's own test cases expect."""
    if cause == "OOM":
        return "oom"
    return "user_error" if {1, 2, 126, 127}.intersection(exit_codes) else "uncategorized"


def hopeless_wait(pod: Json, age: float) -> str | None:
    """Why a container will never start, if none will."""
    for status in container_statuses(pod):
        waiting = dig(status, "state", "waiting") or {}
        reason, message = waiting.get("reason"), waiting.get("message", "")
        if reason in _HOPELESS or (age > _PULL_SECONDS and "failed to pull and unpack image" in message):
            return f"{reason}: {message}"
    return None
