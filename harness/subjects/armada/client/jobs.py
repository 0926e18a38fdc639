"""Jobs as a test writes them, and as their events then show them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict, Unpack

from harness.kube.builders import pod
from harness.kube.nodes import HOSTNAME
from harness.kube.objects import Json, labels_of
from harness.kube.stress import Action
from harness.subjects.armada.client.room import Room
from harness.subjects.armada.client.target import Role

_SMALL = {"cpu": "250m", "memory": "32Mi", "ephemeral-storage": "16Mi"}  # unasked, Armada would take 8Gi
_STATES = {"submitted": "queued", "lease_returned": "queued"} | {
    name: name for name in ("queued", "leased", "pending", "running", "succeeded", "failed", "cancelled")
}
_ENDS = ("succeeded", "failed", "cancelled")


class JobOptions(TypedDict, total=False):
    priority: float  # within its queue; the lowest goes first
    on: Room
    slots: int
    requests: Mapping[str, str]  # the limits are the same
    does: Iterable[Action]
    grace: int
    parked: bool  # Kubernetes never schedules its pod
    spec: Json  # merged over the pod spec
    container: Json  # likewise, over its one container


@dataclass(frozen=True)
class Submission:
    name: str
    role: Role | None
    priority: float
    pod: Json
    annotations: Mapping[str, str] = field(default_factory=dict)


def job(name: str, role: Role | None = None, **options: Unpack[JobOptions]) -> Submission:
    """A job of one stress container. With no role it names no class."""
    room = options.get("on")
    amounts = {
        **_SMALL,
        **(room.requests(options.get("slots", 1)) if room else {}),
        **options.get("requests", {}),
    }
    selector = {"nodeSelector": {HOSTNAME: labels_of(room.node)[HOSTNAME]}} if room else {}
    manifest = pod(
        name,
        requests=amounts,
        limits=amounts,
        does=options.get("does", ()),
        grace=options.get("grace", 1),
        parked=options.get("parked", False),
        spec=selector | options.get("spec", {}),
    )
    manifest["spec"]["containers"][0] |= options.get("container", {})
    return Submission(name, role, options.get("priority", 0), manifest)


def jobs(name: str, count: int, role: Role | None = None, **options: Unpack[JobOptions]) -> list[Submission]:
    return [job(f"{name}-{number + 1}", role, **options) for number in range(count)]


def gang(name: str, members: Iterable[Submission]) -> list[Submission]:
    members = list(members)
    annotations = {"armadaproject.io/gangId": name, "armadaproject.io/gangCardinality": str(len(members))}
    return [replace(member, annotations=annotations) for member in members]


@dataclass(eq=False)
class Job:
    id: str
    name: str
    queue: str
    events: list[tuple[str, Any]] = field(default_factory=list)  # each with its kind; only ever grows

    @property
    def kinds(self) -> list[str]:
        return [kind for kind, _ in self.events]

    @property
    def decisions(self) -> list[str]:
        """Its events without those of the executor, which may come late or not at all."""
        return [kind for kind in self.kinds if kind not in ("pending", "running")]

    @property
    def state(self) -> str:
        states = [_STATES[kind] for kind in self.kinds if kind in _STATES]
        return next((state for state in states if state in _ENDS), states[-1] if states else "unheard of")

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDS

    @property
    def holds_lease(self) -> bool:
        return self.state in ("leased", "pending", "running")

    def event(self, kind: str) -> Any:
        """Its latest event of that kind."""
        for found, event in reversed(self.events):
            if found == kind:
                return event
        raise AssertionError(f"{self.name} has no {kind} event: it is {self}")

    def __str__(self) -> str:
        return f"failed ({self.event('failed').reason.strip()})" if self.state == "failed" else self.state
