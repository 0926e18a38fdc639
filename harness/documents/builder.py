"""Build values from libyaml's events.

PyYAML's own loader overflows the C stack on deep input, expands aliases without bound, lets a repeated key
win silently and keeps a node for every value. Working from events avoids all four, and is faster.
"""

import copy
from collections.abc import Iterator
from typing import Any

import yaml

from harness.documents.scalars import resolve

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 500_000

# For each container, by id: the container (so that its id stays its own) and the line of each key or index.
Lines = dict[int, tuple[Any, dict[str | int, int]]]

_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD_TAG = "tag:yaml.org,2002:"
_ALIASED_BYTES_PER_VALUE = 100


class Malformed(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _measure(value: Any) -> tuple[int, int]:
    """How many values this holds, a long string counting as several, and how deep they go."""
    if isinstance(value, dict):
        parts = [_measure(part) for pair in value.items() for part in pair]
    elif isinstance(value, list):
        parts = [_measure(part) for part in value]
    else:
        return 1 + (len(value) // _ALIASED_BYTES_PER_VALUE if isinstance(value, str) else 0), 0
    return 1 + sum(size for size, _ in parts), 1 + max((depth for _, depth in parts), default=0)


class Builder:
    """Reads one stream. With `lines`, it also notes there where each key is."""

    def __init__(self, text: str, lines: Lines | None = None) -> None:
        self._next: Any = _Parser(text).get_event
        self._lines = lines
        self._anchors: dict[str, Any] = {}
        self._aliased = 0

    def documents(self) -> Iterator[tuple[Any, int]]:
        """Each document's value and first line."""
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent):
                yield self._value(event, 0), _line(event)

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        value: Any
        if kind is yaml.ScalarEvent:
            value = resolve(event.value) if event.implicit[0] else self._explicit(event)
        elif kind is yaml.AliasEvent:
            return self._alias(event, depth)
        elif depth >= MAX_DEPTH:
            raise Malformed(_line(event), f"nested more than {MAX_DEPTH} levels deep")
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = self._sequence(depth + 1)
        if event.anchor is not None:
            self._anchors[event.anchor] = value
        return value

    @staticmethod
    def _explicit(event: Any) -> Any:
        """A scalar that is quoted or tagged."""
        if event.tag in (None, "!"):
            return event.value
        if not event.tag.startswith(_STANDARD_TAG):
            raise Malformed(_line(event), f"the tag {event.tag} is not standard YAML")
        typed = event.tag.removeprefix(_STANDARD_TAG) in ("int", "float", "bool", "null")
        return resolve(event.value) if typed else event.value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise Malformed(_line(event), f"the alias *{event.anchor} has no finished anchor before it")
        value = self._anchors[event.anchor]
        size, height = _measure(value)
        self._aliased += size
        if self._aliased > MAX_ALIASED_VALUES:
            raise Malformed(_line(event), f"aliases expand to more than {MAX_ALIASED_VALUES:,} values")
        if depth + height > MAX_DEPTH:
            raise Malformed(_line(event), f"nested more than {MAX_DEPTH} levels deep")
        # A copy, so that a caller who changes one use does not change the others.
        return value if self._lines is not None else copy.deepcopy(value)

    def _sequence(self, depth: int) -> list[Any]:
        items: list[Any] = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            if self._lines is not None:
                self._lines.setdefault(id(items), (items, {}))[1][len(items)] = _line(event)
            items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: list[Any] = []
        while type(event := self._next()) is not yaml.MappingEndEvent:
            plain = type(event) is yaml.ScalarEvent and event.anchor is None
            key = event.value if plain else self._unusual_key(event, depth)
            value = self._value(self._next(), depth)
            if key == "<<" and plain and event.implicit[0]:
                merged += value if isinstance(value, list) else [value]
                if not all(isinstance(source, dict) for source in merged):
                    raise Malformed(_line(event), "<< merges only mappings")
                continue
            if mapping.setdefault(key, value) != value:
                raise Malformed(_line(event), f"the key {key!r} appears twice, with different values")
            if self._lines is not None:
                self._lines.setdefault(id(mapping), (mapping, {}))[1][key] = _line(event)
        for source in merged:
            for key, value in source.items():
                mapping.setdefault(key, value)
        return mapping

    def _unusual_key(self, event: Any, depth: int) -> str:
        key = self._value(event, depth)
        if isinstance(key, dict | list):
            raise Malformed(_line(event), "a key must be text, not a mapping or a list")
        return str(getattr(event, "value", key))
