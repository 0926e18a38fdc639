"""Command lines as Go's `flag` package reads them, since deployments of the original depend on that.

argparse cannot: it takes `--flag false` for a value, completes abbreviations, and words its errors otherwise.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.errors import HarnessError

_BOOLEANS = {
    **dict.fromkeys(("true", "True", "TRUE", "t", "T", "1"), True),
    **dict.fromkeys(("false", "False", "FALSE", "f", "F", "0"), False),
}
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}


class MalformedFlag(HarnessError):
    """The command line cannot be read at all."""


@dataclass(frozen=True)
class Flag:
    read: Callable[[str], Any]
    default: str
    help: str
    alias_of: str | None = None


def boolean(text: str) -> bool:
    if text not in _BOOLEANS:
        raise ValueError("expected true or false")
    return _BOOLEANS[text]


def integer(text: str) -> int:
    if not re.fullmatch(r"[+-]?[0-9]{1,18}", text):
        raise ValueError("expected a whole number")
    return int(text)


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError("expected a number") from None


def duration(text: str, units: Mapping[str, float] = _SECONDS) -> float:
    """Seconds in a text such as 1h30m."""
    part = rf"([0-9]+\.?[0-9]*|\.[0-9]+)({'|'.join(sorted(units, key=len, reverse=True))})"
    if not re.fullmatch(rf"[+-]?(0|({part})+)", text):
        raise ValueError("expected a duration such as 90s or 1h30m")
    seconds = sum(float(count) * units[unit] for count, unit in re.findall(part, text))
    return -seconds if text.startswith("-") else seconds


def parse(arguments: Sequence[str], flags: Mapping[str, Flag]) -> dict[str, Any]:
    """The value of every flag but the aliases. The last mention of a flag wins."""
    values = {name: flag.read(flag.default) for name, flag in flags.items() if not flag.alias_of}
    for name, text in _mentions(iter(arguments), flags):
        try:
            values[flags[name].alias_of or name] = flags[name].read(text)
        except ValueError as error:
            kind = "boolean value" if flags[name].read is boolean else "value"
            raise MalformedFlag(f'invalid {kind} "{text}" for flag -{name}: {error}') from None
    return values


def _mentions(words: Iterator[str], flags: Mapping[str, Flag]) -> Iterator[tuple[str, str]]:
    for word in words:
        if not word.startswith("-"):
            # Go would stop here and silently ignore every later flag.
            raise MalformedFlag(f'unexpected argument "{word}": a boolean is given as --flag=false')
        name, equals, text = word.removeprefix("-").removeprefix("-").partition("=")
        if name not in flags:
            raise MalformedFlag(f"flag provided but not defined: -{name}")
        if equals:
            yield name, text
        elif flags[name].read is boolean:
            yield name, "true"
        elif (following := next(words, None)) is not None:
            yield name, following
        else:
            raise MalformedFlag(f"flag needs an argument: -{name}")
