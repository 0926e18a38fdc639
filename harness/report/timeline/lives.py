"""What became of each pod."""

from dataclasses import dataclass, field
from enum import StrEnum

from harness.kube import Json, pods
from harness.kube.objects import condition_of, is_terminating
from harness.kube.pods import EVICTION, PREEMPTION


class Phase(StrEnum):
    PENDING = "pending"
    UNREADY = "unready"
    READY = "ready"
    TERMINATING = "terminating"


class Fate(StrEnum):
    PREEMPTED = "preempted"
    PRESSURE = "evicted by the kubelet"
    EVICTED = "evicted"
    TAINTED = "removed by a taint"
    OUT_OF_MEMORY = "killed for memory"
    FAILED = "failed"


_FATE_BY_REASON = {
    PREEMPTION: Fate.PREEMPTED,
    "Preempting": Fate.PREEMPTED,
    "TerminationByKubelet": Fate.PRESSURE,
    "Evicted": Fate.PRESSURE,
    EVICTION: Fate.EVICTED,
    "DeletionByTaintManager": Fate.TAINTED,
}


@dataclass
class PodHistory:
    uid: str
    name: str
    namespace: str
    workload: str
    priority: int
    priority_class: str
    inherited: bool  # it was there before the history began
    node: str = ""  # where it ran, or else where it was nominated
    phases: list[tuple[float, Phase]] = field(default_factory=list)
    ended: float | None = None
    fate: Fate | None = None
    fate_at: float = 0
    why: str = ""  # the cluster's words for its fate, or for why it has no node
    preemptor: str | None = None

    @classmethod
    def begin(cls, pod: Json, *, inherited: bool) -> "PodHistory":
        metadata, spec = pod["metadata"], pod.get("spec", {})
        return cls(
            uid=metadata["uid"],
            name=metadata["name"],
            namespace=metadata.get("namespace", ""),
            workload=_workload(metadata),
            priority=spec.get("priority", 0),
            priority_class=spec.get("priorityClassName", ""),
            inherited=inherited,
        )

    @property
    def born(self) -> float:
        return self.phases[0][0]

    @property
    def steady(self) -> bool:
        return self.inherited and len(self.phases) == 1 and self.ended is None and self.fate is None

    @property
    def waiting(self) -> bool:
        return self.ended is None and self.phases[-1][1] is Phase.PENDING

    @property
    def left_at(self) -> float | None:
        """When it began to go, for whatever reason."""
        return next((at for at, phase in self.phases if phase is Phase.TERMINATING), self.ended)

    def observe(self, at: float, pod: Json, *, deleted: bool) -> None:
        spec, status = pod.get("spec", {}), pod.get("status", {})
        self.node = spec.get("nodeName") or status.get("nominatedNodeName") or self.node
        if self.ended is None:
            phase = _phase(pod)
            if not self.phases or self.phases[-1][1] is not phase:
                self.phases.append((at, phase))
            if deleted or pods.is_finished(pod):
                self.ended = at
        if self.fate in (None, Fate.FAILED):
            fate, self.why = _fate(pod)
            if fate is not self.fate:
                self.fate, self.fate_at = fate, at


def _workload(metadata: Json) -> str:
    name: str = metadata.get("generateName", "").rstrip("-") or metadata["name"]
    revision = metadata.get("labels", {}).get("pod-template-hash")
    return name.removesuffix(f"-{revision}") if revision else name


def _phase(pod: Json) -> Phase:
    if is_terminating(pod):
        return Phase.TERMINATING
    if not pod.get("spec", {}).get("nodeName"):
        return Phase.PENDING
    return Phase.READY if pods.is_ready(pod) else Phase.UNREADY


def _fate(pod: Json) -> tuple[Fate | None, str]:
    status = pod.get("status", {})
    disruption = condition_of(pod, "DisruptionTarget")
    for source in (status, disruption if disruption.get("status") == "True" else {}):
        if fate := _FATE_BY_REASON.get(source.get("reason", "")):
            return fate, source.get("message", "")
    for container in status.get("containerStatuses", []):
        for state in (container.get("state", {}), container.get("lastState", {})):
            if state.get("terminated", {}).get("reason") == "OOMKilled":
                return Fate.OUT_OF_MEMORY, f"container {container.get('name')} was OOMKilled"
    if status.get("phase") == "Failed" and not is_terminating(pod):
        return Fate.FAILED, status.get("message", "")
    return None, condition_of(pod, "PodScheduled").get("message", "")
