"""From a valid submission to a job with its defaults filled in."""

import math
import secrets
import time
from dataclasses import dataclass, field
from typing import Any

from harness.kube.objects import Json
from harness.kube.pods import containers_of, effective_resources
from harness.kube.quantity import Amounts
from harness.subjects.armada.scheduler.gangs import FAIL_FAST, gang_of
from harness.subjects.armada.scheduler.model import Job, Resources
from harness.subjects.armada.scheduler.settings import DEFAULT_CLASS, STOCK_CLASSES, Settings
from harness.subjects.armada.wire import spec_of

_GPU = "nvidia.com/gpu"
_DEFAULT_RESOURCES = {"cpu": "1", "memory": "1Gi", "ephemeral-storage": "8Gi"}
_DAY = 24 * 3600
_CROCKFORD = "0123456789abcdefghjkmnpqrstvwxyz"


@dataclass
class Run:
    """One attempt at a job, on one node."""

    id: str
    node: str


@dataclass(kw_only=True, eq=False)
class Entry:
    """All that is known of a job. `job` is the part that a round sees."""

    job: Job
    job_set: str
    owner: str
    namespace: str
    labels: dict[str, str]
    annotations: dict[str, str]
    spec: Json
    state: str = "QUEUED"  # a name of the API's JobState
    error: str = ""
    vetted: bool = False  # found to fit an empty cluster
    runs: list[Run] = field(default_factory=list)

    @property
    def is_live(self) -> bool:
        return self.state == "QUEUED" or self.holds_lease

    @property
    def holds_lease(self) -> bool:
        return self.state in ("LEASED", "PENDING", "RUNNING")


def new_id() -> str:
    """A lower-case ULID."""
    number = time.time_ns() // 1_000_000 << 80 | secrets.randbits(80)
    return "".join(_CROCKFORD[number >> shift & 31] for shift in range(125, -1, -5))


def clamp_priority(priority: float) -> int:
    return 0 if math.isnan(priority) else math.floor(min(max(priority, 0), 2**32 - 1) + 0.5)


def resources_from(amounts: Amounts) -> Resources:
    whole = (math.ceil(amounts.get(name, 0)) for name in ("memory", "ephemeral-storage", _GPU))
    return Resources(math.ceil(amounts.get("cpu", 0) * 1000), *whole)


def entry_for(item: Any, *, queue: str, job_set: str, owner: str, sequence: int, settings: Settings) -> Entry:
    job_id = new_id()
    spec = _with_defaults(spec_of(item))
    if item.required_node_labels:
        spec["nodeSelector"] = spec.get("nodeSelector", {}) | dict(item.required_node_labels)
    gang = gang_of(item.annotations)
    labels, annotations = (
        {key: text.replace("{JobId}", job_id) for key, text in mapping.items()}
        for mapping in (item.labels, item.annotations)
    )
    return Entry(
        job=Job(
            id=job_id,
            queue=queue,
            priority_class=settings.classes[spec["priorityClassName"]],
            requests=resources_from(effective_resources(spec)),
            priority=clamp_priority(item.priority),
            submitted=sequence,
            gang=gang,
        ),
        job_set=job_set,
        owner=owner,
        namespace=item.namespace,
        labels=labels,
        annotations=annotations | ({FAIL_FAST: "true"} if gang else {}),
        spec=spec,
    )


def _with_defaults(spec: Json) -> Json:
    for container in containers_of(spec):
        for side in ("requests", "limits"):
            container["resources"][side] = _DEFAULT_RESOURCES | container["resources"][side]
    name = spec.get("priorityClassName") or DEFAULT_CLASS
    taints = ["armada", *(f"pc-{stock.name}" for stock in STOCK_CLASSES if stock.name == name)]
    tolerations = [
        {"key": f"armadaproject.io/{key}", "value": "true", "effect": "NoSchedule"} for key in taints
    ]
    days = 14 if effective_resources(spec).get(_GPU) else 3
    return spec | {
        "priorityClassName": name,
        "terminationGracePeriodSeconds": spec.get("terminationGracePeriodSeconds") or 1,
        "activeDeadlineSeconds": spec.get("activeDeadlineSeconds") or days * _DAY,
        "tolerations": [*spec.get("tolerations", ()), *tolerations],
    }
