"""A job event as the history keeps it: what checkers need, and no command or environment.

Every note has `event` and `queue`. A job's event adds `job` and `time`, by the server's clock. The event
`queue` gives `factor`, `target` and `lag`, the seconds by which the scheduler's view may be stale.
"""

from typing import Any

from harness.kube.objects import Json
from harness.kube.pods import effective_resources
from harness.subjects.armada.client.target import DEFAULT, PREEMPTIBLE, Target
from harness.subjects.armada.wire import spec_of

TOPIC = "armada"


def note_of(kind: str, event: Any, target: Target) -> Json:
    note = {
        "event": kind,
        "job": event.job_id,
        "queue": event.queue,
        "time": event.created.ToNanoseconds() / 1e9,
    }
    if kind == "submitted":
        return note | _submission(event.job, target)
    if kind == "running":
        return note | {"node": event.node_name}
    if kind == "preempted":
        return note | {"reason": event.reason}
    if kind == "failed":  # its reason may quote the container's output
        return note | {"preemption": event.reason.startswith("Preempted by ")}
    return note


def _submission(job: Any, target: Target) -> Json:
    spec = spec_of(job)
    name = spec.get("priorityClassName") or target.classes[DEFAULT]
    size = int(job.annotations.get("armadaproject.io/gangCardinality", 1))
    return {
        "class": name,
        "preemptible": name == target.classes[PREEMPTIBLE] if name in target.classes.values() else None,
        "requests": {resource: float(amount) for resource, amount in effective_resources(spec).items()},
        "gang": {"id": job.annotations.get("armadaproject.io/gangId"), "size": size} if size > 1 else None,
    }
