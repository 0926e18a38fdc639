"""One object of the input, and the objects of one step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from harness.documents import Document
from harness.kube.objects import Json, Ref, dig
from harness.kube.resources import CONTROLLERS
from harness.patches import Field

WORKLOADS = (*CONTROLLERS, "CronJob", "Pod")
SCALABLE = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")
ROLLING = ("Deployment", "StatefulSet", "DaemonSet")


class Advice(NamedTuple):
    """What a stand-in has to say about one kind of finding."""

    kind: str
    cause: str = ""  # added to the finding's own
    fix: str = ""  # in place of the finding's own
    alternative: str = ""  # another fix, after the finding's own
    patch: Json | None = None  # a merge patch of the resource, which carries out the fix or the alternative


@dataclass(frozen=True)
class Maker:
    """The custom resource whose operator makes an object."""

    ref: Ref
    # Where the user writes a field of the made object. None if the operator decides it.
    field: Callable[[Sequence[str | int]], Field | None] = lambda keys: None
    unplayed_labels: Sequence[str] = ()  # the real pods have these too


@dataclass(eq=False)
class Manifest:
    body: Json  # ready to be sent, with no field that a server wrote
    document: Document
    ref: Ref
    dumped: bool = False  # it was read from a cluster
    status: Json = field(default_factory=dict)
    owner: Json | None = None  # the reference to its controller
    generated: bool = False  # it has only a generateName, so each apply makes another
    not_covered: list[str] = field(default_factory=list)  # fields that matter, of a later Kubernetes
    maker: Maker | None = None  # set where the user did not write this object
    advice: Sequence[Advice] = ()

    @property
    def kind(self) -> str:
        return self.ref.kind

    @property
    def spec(self) -> Json:
        return self.body.get("spec") or {}

    @property
    def owner_ref(self) -> Ref | None:
        return Ref(self.ref.namespace, self.owner["kind"], self.owner["name"]) if self.owner else None


@dataclass
class Bundle:
    built_in: list[Manifest] = field(default_factory=list)
    custom: list[Manifest] = field(default_factory=list)
    unplayed: list[Manifest] = field(default_factory=list)  # encrypted, or of a kind that is not served
    stood_in: list[Manifest] = field(default_factory=list)  # played through what they make, in `built_in`
    withdrawn: list[Manifest] = field(default_factory=list)  # what an operator removes at this step
    unread: dict[str, str] = field(default_factory=dict)  # a digest of each file that gave no object
    charts: int = 0
    kubernetes: str = ""  # the version of the cluster that a snapshot was taken from

    @property
    def manifests(self) -> list[Manifest]:
        return [*self.built_in, *self.custom, *self.stood_in, *self.unplayed]

    def of(self, *kinds: str) -> list[Manifest]:
        """The objects of these kinds, in the order of the kinds."""
        return [manifest for kind in kinds for manifest in self.built_in if manifest.kind == kind]

    def without(self, unwanted: list[Manifest]) -> None:
        gone = set(unwanted)
        self.built_in = [manifest for manifest in self.built_in if manifest not in gone]


def template_of(workload: Json) -> Json:
    """What the workload's pods are made from: `metadata` and `spec`. A pod is its own template."""
    template: Any = workload
    if workload["kind"] != "Pod":
        template = dig(workload, "spec", "template") or dig(
            workload, "spec", "jobTemplate", "spec", "template"
        )
    return template or {}


def template_labels(workload: Json) -> dict[str, str]:
    return dig(template_of(workload), "metadata", "labels") or {}
