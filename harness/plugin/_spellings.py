"""Each option is `--kube-harness-NAME`, and also `--NAME` unless the project or another plugin takes that.

pytest has no hook between reading the first conftest files and parsing, which is when that is known. So
the short spellings are lent to its parser for that one parse, and never collide with a later conftest.
"""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytest

_PREFIX, _DEST = "--kube-harness-", "kube_harness_"


class Spellings:
    def __init__(self, parser: Any) -> None:
        self._actions: dict[str, argparse.Action] = parser.optparser._option_string_actions
        self._parse, self._process = parser.parse, parser.processoption
        parser.parse, parser.processoption, parser.spellings = self._parse_both, self._give_way, self
        self._option = argparse.Namespace()
        self._given: set[str] = set()
        self._shared: set[str] = set()  # `config.option.NAME` is ours too

    def values(self, option: dict[str, Any]) -> argparse.Namespace:
        ours = {name.removeprefix(_DEST): value for name, value in option.items() if name.startswith(_DEST)}
        return argparse.Namespace(**ours | {name: option[name] for name in self._shared})

    def attached(self, words: Sequence[str], wanted: Callable[[bool, str], bool]) -> list[str]:
        """`--option VALUE` as one word, where `wanted(takes a path, VALUE)`."""
        ours = {name: one for name, one in self._actions.items() if name.startswith(_PREFIX)} | self._free()
        joined: list[str] = []
        for word in map(str, words):
            action = ours.get(joined[-1]) if joined and not word.startswith("-") else None
            takes_path = action and any(one in str(action.metavar) for one in ("FILE", "DIR", "ARCHIVE"))
            if action and action.nargs != 0 and wanted(bool(takes_path), word):
                joined[-1] += f"={word}"
            else:
                joined.append(word)
        return joined

    def _free(self) -> dict[str, argparse.Action]:
        short = {name.replace(_PREFIX, "--"): one for name, one in self._actions.items()}
        return {name: action for name, action in short.items() if name not in self._actions}

    def _parse_both(self, args: Sequence[str | Path], namespace: argparse.Namespace) -> object:
        free, self._option = self._free(), namespace
        self._given = {str(word).partition("=")[0] for word in args} & free.keys()
        self._actions |= free
        try:
            return self._parse(args, namespace=namespace)
        finally:
            for spelling, action in free.items():
                del self._actions[spelling]
                setattr(namespace, spelling, getattr(namespace, action.dest))  # for `getoption("--NAME")`
                if not hasattr(namespace, name := action.dest.removeprefix(_DEST)):
                    setattr(namespace, name, getattr(namespace, action.dest))
                    self._shared.add(name)

    def _give_way(self, option: Any) -> None:
        for name in self._given.intersection(option.names()):
            raise pytest.UsageError(
                f"{name} belongs to a conftest.py that pytest found only after reading the command line: "
                f"name its folder there, or write {_PREFIX}{name[2:]} if you mean kube-harness's option"
            )
        if option.dest in self._shared:
            self._shared.remove(option.dest)
            setattr(self._option, _DEST + option.dest, vars(self._option).pop(option.dest))
        self._process(option)


def spellings(parser: pytest.Parser) -> Spellings:
    return getattr(parser, "spellings", None) or Spellings(parser)


def adder(parser: pytest.Parser) -> Callable[..., None]:
    """Like `parser.addoption`, given the short spelling."""
    spellings(parser)
    group = parser.getgroup("kube-harness", "Kubernetes clusters (kube-harness)")
    return lambda name, help, **how: group.addoption(_PREFIX + name[2:], help=f"or {name}: {help}", **how)


def options(config: pytest.Config) -> argparse.Namespace:
    """Our options' values, without the prefix. `config.option` may hold the project's under those names."""
    return spellings(config._parser).values(vars(config.option))


def changed_options(config: pytest.Config) -> dict[str, Any]:
    """Those of `options` that are not at their defaults."""
    default = config._parser.optparser.get_default
    return {name: value for name, value in vars(options(config)).items() if value != default(_DEST + name)}
