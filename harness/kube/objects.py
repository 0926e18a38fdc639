"""Reading any Kubernetes object."""

from collections.abc import Mapping
from typing import Any, NamedTuple

Json = dict[str, Any]


class Ref(NamedTuple):
    """An object as its author knows it. The namespace of a cluster-wide object is empty."""

    namespace: str
    kind: str
    name: str

    @classmethod
    def of(cls, obj: Json) -> "Ref":
        return cls(namespace_of(obj) or "", obj["kind"], name_of(obj))

    def __str__(self) -> str:
        return "/".join(part for part in self if part)

    def seen_from(self, namespace: str) -> str:
        """Kind and name, with the namespace only where it is another."""
        prefix = f"{self.namespace}/" if self.namespace not in ("", namespace) else ""
        return f"{self.kind} {prefix}{self.name}"


def name_of(obj: Json) -> str:
    return str(obj["metadata"].get("name") or obj["metadata"].get("generateName", ""))


def namespace_of(obj: Json) -> str | None:
    namespace: str | None = obj["metadata"].get("namespace")
    return namespace


def uid_of(obj: Json) -> str:
    return str(obj["metadata"]["uid"])


def labels_of(obj: Json) -> dict[str, str]:
    return obj["metadata"].get("labels") or {}


def annotations_of(obj: Json) -> dict[str, str]:
    return obj["metadata"].get("annotations") or {}


def revision_of(obj: Json) -> int:
    """The resourceVersion, which is etcd's revision and so orders the writes to one store."""
    return int(obj["metadata"]["resourceVersion"])


def title_of(obj: Json) -> str:
    return f"{obj['kind']} {name_of(obj)}"


def is_terminating(obj: Json) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def controller_of(obj: Json) -> Json | None:
    """The owner reference of the controller that manages the object."""
    owners: list[Json] = obj["metadata"].get("ownerReferences") or []
    return next((owner for owner in owners if owner.get("controller")), None)


def condition_of(obj: Json, kind: str) -> Json:
    """The status condition of that type, or an empty mapping."""
    conditions: list[Json] = dig(obj, "status", "conditions") or []
    return next((condition for condition in conditions if condition["type"] == kind), {})


def has_condition(obj: Json, kind: str) -> bool:
    return condition_of(obj, kind).get("status") == "True"


def dig(obj: Any, *keys: str) -> Any:
    """The value under nested keys, or None where one is missing."""
    for key in keys:
        if not isinstance(obj, dict):
            return None
        obj = obj.get(key)
    return obj


def merged(base: Mapping[str, Any], extra: Mapping[str, Any]) -> Json:
    """A JSON merge patch: mappings merge, None removes, anything else replaces."""
    result = dict(base)
    for key, value in extra.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, Mapping):
            below = result.get(key)
            result[key] = merged(below if isinstance(below, Mapping) else {}, value)
        else:
            result[key] = value
    return result
