"""The public names of `harness.subjects.armada`."""

from harness.subjects.armada.client.conditions import ended, reach, still_running, waiting
from harness.subjects.armada.client.jobs import gang, job, jobs
from harness.subjects.armada.client.target import DEFAULT, PREEMPTIBLE, URGENT

__all__ = [
    "DEFAULT",
    "PREEMPTIBLE",
    "URGENT",
    "ended",
    "gang",
    "job",
    "jobs",
    "reach",
    "still_running",
    "waiting",
]
