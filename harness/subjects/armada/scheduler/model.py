"""What a scheduling round is given, and what it decides."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from fractions import Fraction


@dataclass(frozen=True, slots=True)
class Resources:
    millicpu: int = 0
    memory: int = 0
    storage: int = 0
    gpu: int = 0

    def __add__(self, other: Resources) -> Resources:
        return Resources(
            self.millicpu + other.millicpu,
            self.memory + other.memory,
            self.storage + other.storage,
            self.gpu + other.gpu,
        )

    def __sub__(self, other: Resources) -> Resources:
        return Resources(
            self.millicpu - other.millicpu,
            self.memory - other.memory,
            self.storage - other.storage,
            self.gpu - other.gpu,
        )

    @property
    def amounts(self) -> tuple[int, int, int, int]:
        return self.millicpu, self.memory, self.storage, self.gpu

    def at_least(self, floor: Resources) -> Resources:
        return Resources(*map(max, self.amounts, floor.amounts))

    def fits(self, room: Resources) -> bool:
        return (
            self.millicpu <= room.millicpu
            and self.memory <= room.memory
            and self.storage <= room.storage
            and self.gpu <= room.gpu
        )

    def share_of(self, pool: Resources) -> Fraction:
        """The dominant share. It is exact, because ties between queues decide who is preempted."""
        part, whole = 0, 1
        for used, available in zip(self.amounts, pool.amounts, strict=True):
            if available > 0 and used * whole > part * available:
                part, whole = used, available
        return Fraction(part, whole)


@dataclass(frozen=True, slots=True)
class PriorityClass:
    name: str
    priority: int
    preemptible: bool


@dataclass(frozen=True, slots=True)
class Gang:
    id: str
    size: int
    uniform_label: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    id: str
    queue: str
    priority_class: PriorityClass
    requests: Resources
    priority: int = 0
    submitted: int = 0  # a sequence number, like `leased`
    leased: int = 0
    node: str | None = None  # None while it waits
    gang: Gang | None = None
    allowed_nodes: frozenset[str] | None = None  # by selector, affinity and taints; None allows all

    @property
    def rank(self) -> tuple[bool, int, int, int, int, str]:
        """Its place in its queue. The first starts first, and the last is stopped first."""
        waiting = self.node is None
        return waiting, -self.priority_class.priority, self.priority, self.leased, self.submitted, self.id


# What starts and stops as one: a gang's members, or a job on its own.
Unit = tuple[Job, ...]


def requests_of(jobs: Iterable[Job]) -> Resources:
    return sum((job.requests for job in jobs), Resources())


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    capacity: Resources
    labels: Mapping[str, str] = field(default_factory=dict)
    cordoned: bool = False


@dataclass(frozen=True, slots=True)
class Queue:
    name: str
    factor: Fraction = Fraction(1)
    cordoned: bool = False


class Cause(Enum):
    FAIR_SHARE = auto()
    URGENCY = auto()


@dataclass(frozen=True, slots=True)
class Preemption:
    cause: Cause
    by: tuple[str, ...]  # the jobs that took the room
    fellow: str | None = None  # set when the room taken was that of this member of the victim's gang


@dataclass(frozen=True, slots=True)
class Decision:
    leases: Mapping[str, str]  # job to node
    preemptions: Mapping[str, Preemption]  # by victim
