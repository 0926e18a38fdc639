"""JSON values that remember which field of the user's they came from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from harness.rehearse.inputs.manifest import Manifest
from harness.rehearse.inputs.tracing import Keys, value_at


class Written(NamedTuple):
    manifest: Manifest
    keys: Keys


@dataclass(frozen=True)
class Value:
    data: Any
    written: Written | None = None  # where the user sets it, even if it is unset
    parts: Mapping[Any, "Value"] | None = None  # of a map or list that a stand-in put together

    @classmethod
    def of(cls, manifest: Manifest) -> "Value":
        return cls(manifest.body, Written(manifest, ()))

    def __getitem__(self, key: str | int) -> "Value":
        """What is missing is null, and so is every part of that."""
        if self.parts and key in self.parts:
            return self.parts[key]
        known = self.written and (self.parts is None or isinstance(key, str))
        written = self.written._replace(keys=(*self.written.keys, key)) if self.written and known else None
        return Value(value_at(self.data, (key,)), written)

    def __iter__(self) -> Iterator["Value"]:
        if not isinstance(self.data, list | None):
            raise ValueError("expected a list")
        return (self[index] for index in range(len(self.data or ())))

    def entries(self) -> dict[str, "Value"]:
        if not isinstance(self.data, dict | None):
            raise ValueError("expected a map")
        return {key: self[key] for key in {**(self.data or {}), **(self.parts or {})}}

    def at(self, keys: Iterable[str | int]) -> "Value":
        """In a list, a word stands for the item of that name."""
        value = self
        for key in keys:
            named = isinstance(value.data, list) and isinstance(key, str) and key != "-"
            value = next((one for one in value if one["name"].data == key), NULL) if named else value[key]
        return value


NULL = Value(None)


def map_of(parts: Mapping[str, Value], written: Written | None = None) -> Value:
    return Value({key: part.data for key, part in parts.items() if part.data is not None}, written, parts)


def list_of(items: Iterable[Value], written: Written | None = None) -> Value:
    kept = [item for item in items if item.data is not None]
    return Value([item.data for item in kept], written, dict(enumerate(kept)))


def merge(below: Value, above: Value) -> Value:
    """Maps merge by key. Lists are joined, and their items of one name merge. Null changes nothing."""
    first, second = (below, above) if above.data is None else (above, below)
    written = first.written or second.written
    if isinstance(below.data, dict) and isinstance(above.data, dict | None):
        lower, upper = below.entries(), above.entries()
        return map_of({key: merge(below[key], above[key]) for key in lower | upper}, written)
    if isinstance(below.data, list) and isinstance(above.data, list | None):
        items: dict[object, Value] = {}
        for index, item in enumerate([*below, *above]):
            name = item["name"].data if isinstance(item["name"].data, str) else index
            items[name] = merge(items[name], item) if name in items else item
        return list_of(items.values(), written)
    if above.data is None:
        return Value(below.data, written, below.parts)
    return above
