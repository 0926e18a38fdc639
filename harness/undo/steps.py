"""The ways to undo a change. Each is plain data, and is harmless if repeated or if the change never came."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Literal

from harness.kube import Api, Json
from harness.kube.nodes import taints_of
from harness.kube.objects import has_condition
from harness.kube.transport import ignoring
from harness.providers.base import RunningCluster


class UndoStep(ABC):
    """A subclass's name and fields are the journal's format. Its text says what was done."""

    needs_api: ClassVar[bool] = True

    @abstractmethod
    def perform(self, running: RunningCluster, api: Api) -> None:
        """May raise a 404 when there is nothing left to undo."""

    def is_under_way(self, api: Api) -> bool:
        """Whether the cluster is still working on it, once it has been performed."""
        with ignoring(404, forbidden=True):
            return self._remains(api)
        return False

    def _remains(self, api: Api) -> bool:
        return False


@dataclass(frozen=True)
class Delete(UndoStep):
    kind: str
    name: str
    namespace: str | None = None
    _: KW_ONLY
    api_version: str | None = None  # for kinds that are not well known
    grace: int | None = None

    def perform(self, running: RunningCluster, api: Api) -> None:
        api.delete(self._object, grace=self.grace, missing_ok=True)

    def _remains(self, api: Api) -> bool:
        return bool(api.refresh(self._object))

    @property
    def _object(self) -> Json:
        return _reference(self.kind, self.name, self.namespace) | {"apiVersion": self.api_version}

    def __str__(self) -> str:
        return f"delete {self.kind} {_qualified(self.name, self.namespace)}"


@dataclass(frozen=True)
class DeleteAll(UndoStep):
    kind: str
    namespace: str | None
    labels: str
    _: KW_ONLY
    grace: int | None = None

    def __post_init__(self) -> None:
        if not self.labels:
            raise ValueError("an empty selector would delete everything")

    def perform(self, running: RunningCluster, api: Api) -> None:
        api.delete_all(self.kind, self.namespace, labels=self.labels, grace=self.grace)

    def _remains(self, api: Api) -> bool:
        return bool(api.list(self.kind, self.namespace, labels=self.labels))

    def __str__(self) -> str:
        return f"delete each {self.kind} labelled {self.labels}"


@dataclass(frozen=True)
class Patch(UndoStep):
    """A merge patch; None removes a key."""

    kind: str
    name: str
    change: Json
    namespace: str | None = None
    _: KW_ONLY
    subresource: str | None = None
    style: Literal["merge", "strategic"] = "merge"

    def perform(self, running: RunningCluster, api: Api) -> None:
        reference = _reference(self.kind, self.name, self.namespace)
        api.patch(reference, self.change, subresource=self.subresource, style=self.style)

    def __str__(self) -> str:
        return (
            f"restore the {' and '.join(self.change)} of {self.kind} {_qualified(self.name, self.namespace)}"
        )


@dataclass(frozen=True)
class RemoveTaint(UndoStep):
    node: str
    key: str

    def perform(self, running: RunningCluster, api: Api) -> None:
        replace_taints(api, self.node, self.key)

    def __str__(self) -> str:
        return f"remove the taint {self.key} from {self.node}"


@dataclass(frozen=True)
class Start(UndoStep):
    """Start a control-plane component, a node, or a node's kubelet."""

    part: Literal["component", "node", "kubelet"]
    name: str
    needs_api: ClassVar[bool] = False

    def perform(self, running: RunningCluster, api: Api) -> None:
        switches = {
            "component": running.set_component,
            "node": running.set_node,
            "kubelet": running.set_kubelet,
        }
        switches[self.part](self.name, running=True)

    def _remains(self, api: Api) -> bool:
        return self.part != "component" and not _is_ready(api, self.name)

    def __str__(self) -> str:
        return f"start the kubelet of {self.name}" if self.part == "kubelet" else f"start {self.name}"


@dataclass(frozen=True)
class Reconnect(UndoStep):
    node: str
    needs_api: ClassVar[bool] = False

    def perform(self, running: RunningCluster, api: Api) -> None:
        running.set_link(self.node, connected=True)

    def _remains(self, api: Api) -> bool:
        return not _is_ready(api, self.node)

    def __str__(self) -> str:
        return f"reconnect {self.node}"


STEPS: dict[str, type[UndoStep]] = {
    step.__name__: step for step in (Delete, DeleteAll, Patch, RemoveTaint, Start, Reconnect)
}


def replace_taints(api: Api, name: str, key: str, taint: Json | None = None) -> None:
    """Remove those with the key, or put `taint` in place of the one with its effect. May raise a 409."""
    node = api.get("Node", name)
    taints = taints_of(node)
    kept = [one for one in taints if one["key"] != key or (taint and one["effect"] != taint["effect"])]
    if taint or kept != taints:
        # The list is replaced whole, so the version guards against losing somebody else's taint.
        version = {"resourceVersion": node["metadata"]["resourceVersion"]}
        api.patch(node, {"metadata": version, "spec": {"taints": [*kept, taint] if taint else kept}})


def _is_ready(api: Api, node: str) -> bool:
    return has_condition(api.get("Node", node), "Ready")


def _reference(kind: str, name: str, namespace: str | None) -> Json:
    return {"kind": kind, "metadata": {"name": name, "namespace": namespace}}


def _qualified(name: str, namespace: str | None) -> str:
    return f"{namespace}/{name}" if namespace else name
