"""Documents that know where each of their fields was written, even if a program rendered them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from harness.documents import Document
from harness.findings import Location

Keys = tuple[str | int, ...]


class Place(NamedTuple):
    location: Location
    source: str  # the file, as messages name it
    written: Any  # what stands there, by which to tell whether a change touched it


# The places that decide a field, the one that has the last word first.
Origin = Callable[[Keys], list[Place]]


@dataclass(frozen=True)
class Traced(Document):
    origin: Origin = field(kw_only=True, repr=False, compare=False)
    # The values, or the kustomizations and patches, with which it was rendered.
    rendered_with: Sequence["Traced"] = field(default=(), kw_only=True, repr=False, compare=False)

    def where(self, *keys: str | int) -> str:
        place = self.origin(keys)[0]
        return f"{place.source}:{place.location.line}"

    def part(self, *keys: str | int) -> "Traced":
        return traced(super().part(*keys), lambda inner: self.origin(keys + inner), self.rendered_with)


def traced(document: Document, origin: Origin, rendered_with: Sequence[Traced] = ()) -> Traced:
    own = {each.name: getattr(document, each.name) for each in fields(Document)}
    return Traced(**own, origin=origin, rendered_with=rendered_with)


def written_in(file: str, document: Document) -> Traced:
    def origin(keys: Keys) -> list[Place]:
        line = int(document.where(*keys).rpartition(":")[2])
        return [Place(Location(file, line), document.source, value_at(document.value, keys))]

    return traced(document, origin)


def value_at(value: Any, keys: Keys) -> Any:
    """None if there is nothing at this path."""
    for key in keys:
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and isinstance(key, int) and key < len(value):
            value = value[key]
        else:
            return None
    return value


def same_field(keys: Keys, value: Any, other: Any) -> Keys:
    """The path in `other` of what `keys` names in `value`. Items of a list are paired by name, if any."""
    paired: Keys = ()
    for key in keys:
        value = value_at(value, (key,))
        if isinstance(key, int) and isinstance(other, list) and (name := value_at(value, ("name",))):
            names = [value_at(item, ("name",)) for item in other]
            if names[key : key + 1] != [name]:
                key = names.index(name) if name in names else len(other)
        other = value_at(other, (key,))
        paired += (key,)
    return paired
