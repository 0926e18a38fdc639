"""Which resource, patch or line of a kustomization gave a built object each of its fields."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from harness.documents import parse_documents
from harness.errors import HarnessError
from harness.findings import Location
from harness.kube.objects import Json, dig
from harness.rehearse.inputs.tracing import (
    Keys,
    Origin,
    Place,
    Traced,
    same_field,
    traced,
    value_at,
)


class _Patch(NamedTuple):
    target: Any  # with the kind and name that it is for
    document: Traced


class Layers:
    def __init__(self) -> None:
        self._resources: dict[str, list[Traced]] = {}  # by kind
        self._kustomizations: list[tuple[Traced, list[_Patch]]] = []  # in the order in which they apply

    @property
    def documents(self) -> list[Traced]:
        return [
            document
            for kustomization, patches in reversed(self._kustomizations)
            for document in (*(patch.document for patch in patches), kustomization)
        ]

    def add_resources(self, documents: list[Traced]) -> None:
        for document in documents:
            items = _indexes(document, "items")
            for each in [document.part("items", index) for index in items] or [document]:
                self._resources.setdefault(str(dig(each.value, "kind")), []).append(each)

    def add_kustomization(self, document: Traced, read: Callable[[str], list[Traced]]) -> None:
        patches = []
        for key in ("patchesStrategicMerge", "patches", "patchesJson6902"):
            for index in _indexes(document, key):
                target = dig(document.value[key][index], "target")
                with suppress(HarnessError):  # kustomize is the judge of a patch
                    for patch in _patches(document.part(key, index), read):
                        own = {"kind": dig(patch.value, "kind"), "name": _name(patch.value)}
                        patches.append(_Patch(target or own, patch))
        self._kustomizations.append((document, patches))

    def origin(self, built: Json) -> Origin:
        def places(keys: Keys) -> list[Place]:
            resource = self._resource(built)
            names = {_name(built), _name(resource.value if resource else built)}
            found = [
                place
                for kustomization, patches in reversed(self._kustomizations)
                for place in _overrides(kustomization, patches, built, names, keys)
            ]
            if resource is None:  # a generator made it
                return found + self._kustomizations[-1][0].origin(())
            return found + resource.origin(same_field(keys, built, resource.value))

        return places

    def _resource(self, built: Json) -> Traced | None:
        """A name may have gained a prefix or a suffix."""

        def likeness(each: Traced) -> tuple[int, bool]:
            namespaces = {str(dig(obj, "metadata", "namespace")) for obj in (each.value, built)}
            return len(_name(each.value)), len(namespaces) == 1

        same_kind = self._resources.get(str(built.get("kind")), ())
        return max(
            (each for each in same_kind if _name(each.value) in _name(built)), key=likeness, default=None
        )


def _overrides(
    kustomization: Traced, patches: list[_Patch], built: Json, names: set[str], keys: Keys
) -> Iterator[Place]:
    value = value_at(built, keys)
    if not keys or value is None:
        return
    if keys == ("spec", "replicas"):
        for index in _indexes(kustomization, "replicas"):
            entry = kustomization.value["replicas"][index]
            if str(dig(entry, "name")) in names and dig(entry, "count") == value:
                yield from kustomization.origin(("replicas", index, "count"))
    if keys[-1] == "image":
        for index in _indexes(kustomization, "images"):
            entry = kustomization.value["images"][index]
            if (
                re.split("[:@]", str(dig(entry, "newName") or dig(entry, "name")))[0]
                == re.split("[:@]", str(value))[0]
            ):
                last = next((key for key in ("digest", "newTag", "newName") if key in entry), "name")
                yield from kustomization.origin(("images", index, last))
    if keys == ("metadata", "namespace") and kustomization.value.get("namespace") == value:
        yield from kustomization.origin(("namespace",))
    for target, patch in reversed(patches):
        name = str(dig(target, "name") or "*")
        if dig(target, "kind") in (None, built["kind"]) and (name in names or re.search(r"[*|+\[]", name)):
            for at in _written_by(patch.value, built, keys):
                if _holds(value, value_at(patch.value, at)):
                    yield from patch.origin(at)


def _written_by(patch: Any, built: Json, keys: Keys) -> Iterator[Keys]:
    """Where a strategic merge patch, or a JSON patch, would have this field."""
    if not isinstance(patch, list):
        yield same_field(keys, built, patch)
        return
    for index, operation in reversed(list(enumerate(patch))):
        parts = [
            part.replace("~1", "/").replace("~0", "~") for part in str(dig(operation, "path")).split("/")[1:]
        ]
        if len(parts) <= len(keys) and all(
            part in ("-", str(key)) for part, key in zip(parts, keys, strict=False)
        ):
            yield (index, "value", *keys[len(parts) :])


def _holds(value: Any, written: Any) -> bool:
    """A patch may write only part of a map or a list."""
    return written == value or (isinstance(written, dict | list) and type(written) is type(value))


def _patches(entry: Traced, read: Callable[[str], list[Traced]]) -> list[Traced]:
    keys: Keys = () if isinstance(entry.value, str) else ("path" if dig(entry.value, "path") else "patch",)
    text = str(value_at(entry.value, keys))
    if keys == ("path",) or not (keys or "\n" in text or text.startswith("{")):
        return read(text)
    (file, first), source, _ = entry.origin(keys)[0]

    def inline(document: Any) -> Traced:
        def origin(at: Keys) -> list[Place]:
            below = int(document.where(*at).rpartition(":")[2]) if "\n" in text else 0
            return [Place(Location(file, first + below), source, value_at(document.value, at))]

        return traced(document, origin)

    return list(map(inline, parse_documents(text, source)))


def _indexes(document: Traced, key: str) -> range:
    entries = dig(document.value, key)
    return range(len(entries) if isinstance(entries, list) else 0)


def _name(obj: Any) -> str:
    return str(dig(obj, "metadata", "name"))
