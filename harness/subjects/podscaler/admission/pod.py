"""The parts of a pod that admission reads and changes.

The patch names only what changed, so a field that this program has never heard of cannot be lost.
"""

from collections.abc import Iterator
from typing import Any, TypeVar

from harness.kube import Json
from harness.subjects.podscaler.resources import FIELDS, SIDES, Field, Side, amount, spelled

Member = TypeVar("Member", dict[str, Any], list[Any], str)


class MalformedPod(ValueError):
    pass


def member(parent: object, name: str, kind: type[Member]) -> Member:
    """A member of a JSON object. One that is absent or null is empty."""
    if not isinstance(parent, dict):
        raise MalformedPod(f"expected an object that holds {name}")
    value = parent.get(name)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise MalformedPod(f"{name} has the wrong type")
    return value


def _texts(metadata: Json, name: str) -> dict[str, str]:
    texts = member(metadata, name, dict)
    for value in texts.values():
        if not isinstance(value, str):
            raise MalformedPod(f"{name} must all be strings")
    return texts


class Resources:
    """A `resources` member. `amounts` holds the fields that are present, and is there to be changed."""

    def __init__(self, owner: Json) -> None:
        resources = member(owner, "resources", dict)
        self.written: dict[Side, Json] = {side: member(resources, side, dict) for side in SIDES}
        self.configured: dict[Field, int] = {}
        for field in FIELDS:
            text = self.written[field.side].get(field.resource)
            if text is not None:
                try:
                    self.configured[field] = amount(field.resource, text)
                except (ValueError, TypeError):
                    raise MalformedPod(f"{field.side}.{field.resource} is not a quantity") from None
        self.amounts = self.configured.copy()

    def text(self, field: Field) -> str:
        """A field's present value, in the pod's own words while it is unchanged."""
        value = self.amounts[field]
        if value == self.configured.get(field):
            return str(self.written[field.side][field.resource])
        return spelled(field.resource, value)


class Container(Resources):
    def __init__(self, spec: Json, path: str) -> None:
        super().__init__(spec)
        self.name = member(spec, "name", str)
        self.spec = spec
        self._path = path

    def operations(self) -> Iterator[Json]:
        if self.amounts == self.configured:
            return
        added: Json = {}
        for field in FIELDS:
            value, before = self.amounts.get(field), self.configured.get(field)
            if value == before:
                continue
            path = f"{self._path}/resources/{field.side}/{field.resource}"
            if value is None:
                yield {"op": "remove", "path": path}
            elif before is None:
                added[field.resource] = self._patched_text(field)
            else:
                yield {"op": "replace", "path": path, "value": self._patched_text(field)}
        if added:  # only requests are ever filled in (PS-41)
            yield _add(f"{self._path}/resources/requests", self.written["requests"] | added)

    def _patched_text(self, field: Field) -> str:
        # A limit such as 1.1Gi is not a whole number of bytes, and a request rounded up would exceed it.
        limit = Field("limits", field.resource)
        return self.text(limit if self.amounts.get(limit) == self.amounts[field] else field)


class Pod:
    def __init__(self, pod: Json) -> None:
        metadata, self.spec = member(pod, "metadata", dict), member(pod, "spec", dict)
        self.name = member(metadata, "name", str)
        self.namespace = member(metadata, "namespace", str)
        self.annotations = _texts(metadata, "annotations")
        self._written_labels = _texts(metadata, "labels")
        self.labels = self._written_labels.copy()
        self.init_containers = self._containers("initContainers")
        self.containers = self._containers("containers")
        self.all_containers = self.init_containers + self.containers
        self._has_metadata = pod.get("metadata") is not None
        self._spec_operations: list[Json] = []
        if not self.containers:
            raise MalformedPod("it has no containers")

    def _containers(self, kind: str) -> list[Container]:
        return [Container(spec, f"/spec/{kind}/{n}") for n, spec in enumerate(member(self.spec, kind, list))]

    def anti_affinity_terms(self) -> list[Any]:
        anti_affinity = member(member(self.spec, "affinity", dict), "podAntiAffinity", dict)
        return member(anti_affinity, "requiredDuringSchedulingIgnoredDuringExecution", list)

    def add_anti_affinity(self, term: Json) -> None:
        names = ["affinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution"]
        path, present = "/spec", self.spec
        while names and present.get(names[0]) is not None:
            path, present = f"{path}/{names[0]}", present[names.pop(0)]
        if not names:
            self._spec_operations.append(_add(f"{path}/-", term))
            return
        value: object = [term]
        for name in reversed(names[1:]):
            value = {name: value}
        self._spec_operations.append(_add(f"{path}/{names[0]}", value))

    def set_priority_class(self, name: str) -> None:
        if self.spec.get("priorityClassName") != name:
            self._spec_operations.append(_add("/spec/priorityClassName", name))
        # The API server works these out again from the class, and refuses a pod in which they disagree.
        for derived in self.spec.keys() & {"priority", "preemptionPolicy"}:
            self._spec_operations.append({"op": "remove", "path": f"/spec/{derived}"})

    def patch(self) -> list[Json]:
        """A JSON patch, sorted by operation and then by path (PS-5)."""
        operations = self._spec_operations.copy()
        for container in self.all_containers:
            operations += container.operations()
        if self.labels != self._written_labels:
            operations.append(
                _add("/metadata/labels", self.labels)
                if self._has_metadata
                else _add("/metadata", {"labels": self.labels})
            )
        return sorted(operations, key=lambda operation: (operation["op"], operation["path"]))


def _add(path: str, value: object) -> Json:
    return {"op": "add", "path": path, "value": value}
