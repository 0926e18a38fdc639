"""The file and line of an object's field, and the lines that a change touched."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from harness.documents import Document
from harness.findings import Location
from harness.rehearse.inputs.manifest import Manifest
from harness.rehearse.inputs.tracing import Keys, Place, Traced, same_field, value_at


class Change(NamedTuple):
    keys: Keys  # a field that was added, altered or removed; empty for a new object
    location: Location  # for a removed field, that of the nearest one that is left


def locate(manifest: Manifest, *keys: str | int) -> Location | None:
    """Where this field, or else its nearest ancestor, gets its value. None for standard input."""
    return next((place.location for place in _places(manifest, keys)), None)


def changes(manifest: Manifest, before: Manifest | None) -> list[Change]:
    """How an object differs from its version in the base."""
    if not isinstance(manifest.document, Traced):
        return []
    if before is None:
        return [Change((), _places(manifest, ())[0].location)]
    new, old = manifest.document.value, before.document.value
    found = []
    edits = list(_edits(manifest.document, before.document)) if new != old else []
    for keys in _differences(new, old, ()):
        places = _places(manifest, keys)
        unchanged = list(map(_content, _places(before, same_field(keys, new, old))))
        touched = next((place for place in places if _content(place) not in unchanged), None)
        likeliest = touched or _likeliest(edits, keys, value_at(new, keys)) or places[0]
        found.append(Change(keys, likeliest.location))
    return found


def _edits(document: Traced, before: Document) -> Iterator[tuple[Keys, Place]]:
    """What differs in the values, kustomizations and patches behind two versions of an object."""

    def file(each: Traced) -> str:
        return _content(each.origin(())[0])[0]

    earlier = before.rendered_with if isinstance(before, Traced) else ()
    for each in document.rendered_with:
        namesakes = [other.value for other in earlier if file(other) == file(each)] or [None]
        candidates = (list(_differences(each.value, other, ())) for other in namesakes)
        for keys in min(candidates, key=lambda found: (() in found, len(found))):
            yield keys, each.origin(keys)[0]


def _likeliest(edits: list[tuple[Keys, Place]], keys: Keys, value: Any) -> Place | None:
    """For a field none of whose own lines changed: the edit that has its value, or else its keys."""

    def likeness(edit: tuple[Keys, Place]) -> tuple[bool, int]:
        written = edit[1].written
        return written is not None and str(written) in str(value), len(set(edit[0]) & set(keys))

    return max(edits, key=likeness)[1] if edits else None


def _places(manifest: Manifest, keys: Keys) -> list[Place]:
    return manifest.document.origin(keys) if isinstance(manifest.document, Traced) else []


def _content(place: Place) -> tuple[str, Any]:
    return PurePosixPath(place.location.file).name, place.written  # the base may be in another folder


def _differences(new: Any, old: Any, keys: Keys) -> Iterator[Keys]:
    if new == old:
        return
    if isinstance(new, dict) and new and isinstance(old, dict | None):
        for key in {**new, **(old or {})}:
            yield from _differences(new.get(key), value_at(old, (key,)), (*keys, key))
    elif isinstance(new, list) and new and isinstance(old, list | None):
        for index, item in enumerate(new):
            yield from _differences(item, value_at(old, same_field((index,), new, old)), (*keys, index))
        if len(new) < len(old or ()):
            yield keys
    else:
        yield keys
