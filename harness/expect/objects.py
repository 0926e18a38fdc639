"""Conditions on any recorded object."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson

from harness.expect.condition import Condition, Observation
from harness.expect.failure import event_line
from harness.history.state import State
from harness.kube.objects import Json, title_of


@dataclass(frozen=True)
class containing:  # in lower case, because it reads as a word within a pattern
    """In a pattern of `has`: any text with these words in it."""

    words: str


def has(obj: Json, **pattern: Any) -> Condition:
    """The object's fields fit a pattern: `has(quota, status={"used": {"pods": "2"}})`. Mappings match by the
    keys named, None means absent, and each item of a list must match some item.
    """
    if not pattern:
        raise TypeError("has() needs a field to look at, such as status={...}")

    def observe(state: State) -> Observation:
        seen = state.last_seen(obj)
        if seen is None:
            return Observation(False, f"{title_of(obj)} is not in the history")
        holds, deleted = fits(seen, pattern), state.current(obj) is None
        return Observation(holds, _text(_excerpt(seen, pattern)), not holds and deleted, deleted=deleted)

    return Condition(f"{title_of(obj)} has {_text(pattern)}", observe, (obj,))


def gone(obj: Json) -> Condition:
    """Seen, and then deleted."""

    def observe(state: State) -> Observation:
        if state.last_seen(obj) is None:
            return Observation(False, f"{title_of(obj)} is not in the history")
        there = state.current(obj) is not None
        return Observation(not there, f"{title_of(obj)} is {'still there' if there else 'gone'}")

    return Condition(f"{title_of(obj)} is gone", observe, (obj,))


def event(about: Json, reason: str, *saying: str, type: str | None = None) -> Condition:
    """The object has had an event with that reason and all those words."""

    def observe(state: State) -> Observation:
        events = state.events(about, reason)
        for one in events:
            if all(words in one.get("message", "") for words in saying) and type in (None, one.get("type")):
                return Observation(True, event_line(one))
        return Observation(
            False, f"{events[-1].get('type')} {event_line(events[-1])}" if events else "no such event"
        )

    described = " ".join(filter(None, [type, "event", reason, *(f'"{words}"' for words in saying)]))
    return Condition(f"{title_of(about)} has the {described}", observe, (about,))


def that(expected: str, predicate: Callable[[State], bool], *about: Json) -> Condition:
    """A condition of your own, from a function of the state."""

    def observe(state: State) -> Observation:
        holds = bool(predicate(state))
        return Observation(holds, "it is so" if holds else "it is not so")

    return Condition(expected, observe, about)


def fits(value: Any, pattern: Any) -> bool:
    match pattern:
        case dict():
            fields = {} if value is None else value
            return isinstance(fields, dict) and all(
                fits(fields.get(key), part) for key, part in pattern.items()
            )
        case []:
            return not value
        case list():
            return isinstance(value, list) and all(
                any(fits(item, part) for item in value) for part in pattern
            )
        case containing(words):
            return isinstance(value, str) and words in value
        case _:
            return bool(value == pattern)


def _excerpt(value: Any, pattern: Any) -> Any:
    """Only the fields that the pattern speaks of."""
    if isinstance(pattern, dict) and isinstance(value, dict):
        return {key: _excerpt(value.get(key), part) for key, part in pattern.items()}
    if isinstance(pattern, list) and pattern and isinstance(value, list):
        return [_excerpt(item, pattern[0]) for item in value]
    return value


def _text(value: Any) -> str:
    match value:
        case dict():
            fields = [f"{key}{_joiner(part)}{_text(part)}" for key, part in value.items()]
            return fields[0] if len(fields) == 1 else "{" + ", ".join(fields) + "}"
        case list():
            return "[" + ", ".join(map(_text, value)) + "]"
        case containing(words):
            return f'"...{words}..."'
        case None:
            return "absent"
        case _:
            return orjson.dumps(value).decode()


def _joiner(part: Any) -> str:
    return "." if isinstance(part, dict) else "="
