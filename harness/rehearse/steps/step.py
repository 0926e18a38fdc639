"""The shape of a step."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from harness.errors import HarnessError
from harness.kube.objects import Ref
from harness.rehearse.inputs.kinds import KINDS

if TYPE_CHECKING:  # --help loads every step, and should not load the engine
    from harness.rehearse.context import StepContext

ALL = "all"
EACH = "each"

_SHORT_NAMES = {
    "deploy": "Deployment",
    "sts": "StatefulSet",
    "ds": "DaemonSet",
    "rs": "ReplicaSet",
    "rc": "ReplicationController",
}


class Sweep(Enum):
    """What a step does to every workload."""

    ROLLOUT = auto()
    SCALE = auto()
    DRAIN = auto()
    ZONES = auto()  # it fails the zone that it names, or each
    NODES = auto()  # it fails each node


class Touches(NamedTuple):
    """All that a step acts on."""

    objects: Collection[Ref] = ()
    applies: bool = True  # every manifest of its bundle too
    node: str = ""  # which loses its pods
    sweep: Sweep | None = None
    fires: bool = False  # CronJobs


class Step(ABC):
    """One use of `--NAME ARGUMENT`. To refuse an argument before anything starts, raise in `__init__`."""

    name: ClassVar[str]
    metavar: ClassVar[str]
    help: ClassVar[str]

    _paths: Sequence[str] = ()  # manifests to read and validate before the first step is played
    _replicas: Mapping[Ref, int] = {}  # what it scales workloads to, so that default nodes are made to fit

    def __init__(self, argument: str) -> None:
        self.argument = argument

    @abstractmethod
    def play(self, context: StepContext) -> None:
        """Make the change. Afterwards the cluster is settled and judged."""

    def _alternatives(self, context: StepContext) -> Sequence[Step]:
        """Steps to play in its place, each from the same state, with the later steps after each."""
        return ()

    def _touches(self) -> Touches | None:
        """None if that cannot be told. No pod is then ballast."""
        return None

    def _reaches_maximum(self, workload: Ref) -> bool:
        """Whether default nodes must fit it at its autoscaler's maximum."""
        return False

    def __str__(self) -> str:
        return f"--{self.name} {self.argument}"


def parse_workload(text: str, kinds: Sequence[str]) -> Ref:
    parts = text.split("/")
    if len(parts) != 3 or not all(parts):
        raise HarnessError("name a workload as NS/KIND/NAME, such as shop/Deployment/web")
    namespace, spelling, name = parts
    spellings = {kind.lower() + ending: kind for kind in kinds for ending in ("", "s")} | _SHORT_NAMES
    built_in = {kind.lower() + ending for kind in KINDS for ending in ("", "s")}
    if spelling.lower() not in {*built_in, *spellings}:  # a custom resource, which only the input can confirm
        return Ref(namespace, spelling, name)
    if (kind := spellings.get(spelling.lower(), "")) not in kinds:
        raise HarnessError(f"the kind must be one of {', '.join(kinds)}, or one that has a stand-in")
    return Ref(namespace, kind, name)
