"""Reads what programs can depend on from whichever `harness` is first on the path.

To record a release, unpack it with `git archive`, and there run

    PYTHONPATH=. python .../tests/compatibility/surface.py > .../tests/compatibility/RELEASE/surface.json
"""

import argparse
import ast
import contextlib
import importlib
import inspect
import io
import json
import signal
import textwrap
import typing
from pathlib import Path
from unittest import mock

import yaml
from _pytest.config import _prepareconfig

import harness

MODULES = ("harness", "harness.faults", "harness.load")
# What fixtures and public functions return. Users never import these, so they may move.
RETURNED = {
    "cluster.api": "harness.kube.api:Api",
    "fault_mix": "harness.faults.mix:Mix",
    "load": "harness.load.run:Load",
    "rehearse()": "harness.rehearse.findings:Report",
    "rehearse().findings": "harness.rehearse.findings:Finding",
    "armada": "harness.subjects.armada.client.scenario:Armada",
    "armada.queue()": "harness.subjects.armada.client.queue:Queue",
    "armada.queue().jobs": "harness.subjects.armada.client.jobs:Job",
    "running_cluster": "harness.providers.base:RunningCluster",
}
_VALUES = ("1", "5%", "batch=5", "shop/Deployment/web", "shop/Deployment/web=2", "key=value", "1.34")


def signature_of(function):
    """`name kind default` for each parameter. The keys of a typed `**options` count as parameters."""
    parameters = []
    for one in inspect.signature(function).parameters.values():
        plain = isinstance(one.default, bool | int | float | str | tuple | None)
        default = "required" if one.default is one.empty else repr(one.default) if plain else "optional"
        parameters.append(f"{one.name} {one.kind.name} {default}")
        if one.kind is one.VAR_KEYWORD and typing.get_origin(one.annotation) is typing.Unpack:
            (options,) = typing.get_args(one.annotation)
            parameters += [f"{key} KEYWORD_ONLY optional" for key in options.__annotations__]
    return parameters


def members_of(cls):
    """The signature of each method, and None for each attribute."""
    members = {}
    for base in reversed([one for one in cls.__mro__ if one.__module__.startswith("harness")]):
        tree = ast.parse(textwrap.dedent(inspect.getsource(base)))
        assigned = [
            node.attr
            for node in ast.walk(tree)
            if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self"
            if isinstance(node.ctx, ast.Store)
        ]
        members |= dict.fromkeys([*assigned, *inspect.get_annotations(base)])
        for name, value in vars(base).items():
            members[name] = signature_of(value) if inspect.isfunction(value) else None
    return {name: value for name, value in sorted(members.items()) if name[0] != "_" or name == "__and__"}


def python_names():
    names = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isclass(value):
                names[path] = signature_of(value.__init__) if inspect.isfunction(value.__init__) else None
                names[f"{path} bases"] = [b.__name__ for b in value.__mro__ if b.__module__ == "builtins"]
                names |= {f"{path}.{member}": shape for member, shape in members_of(value).items()}
            else:
                names[path] = signature_of(value) if callable(value) else repr(value)
    for path, home in RETURNED.items():
        module, name = home.split(":")
        members = members_of(getattr(importlib.import_module(module), name))
        names |= {f"{path}.{member}": shape for member, shape in members.items()}
    return names


class Parsed(SystemExit):
    """Stops a command once its own parser has accepted the words, and before it does anything."""


def parse_only(words):
    """The parser that accepted the words, or None if they were refused."""
    from harness.cli.main import main

    def stopping(parse):
        def stop(parser, *arguments, **options):
            parser.allow_abbrev = False  # a flag must not live on as the prefix of another
            parsed = parse(parser, *arguments, **options)
            if parser.prog == "kube-harness":
                return parsed
            raise Parsed(parser)

        return stop

    methods = {name: stopping(getattr(argparse.ArgumentParser, name)) for name in _PARSING}
    with (
        mock.patch.multiple(argparse.ArgumentParser, **methods),
        mock.patch.object(signal, "signal"),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        try:
            main(words)
        except Parsed as parsed:
            return parsed.args[0]
        except SystemExit:
            pass
    return None


_PARSING = ("parse_args", "parse_intermixed_args")


def _spellings(action):
    """For each way to write the argument, and each of its choices, the words that might do."""
    for flag in action.option_strings or [None]:
        lead = [flag] if flag else []
        if action.nargs == 0:
            yield [lead]
        elif action.choices:
            yield from ([[*lead, str(choice)]] for choice in action.choices)
        else:
            yield [[*lead, value] for value in _VALUES]


def _lines_of(parser, command):
    """A line for each flag, and one with every positional argument."""
    actions = [one for one in parser._actions if not isinstance(one, argparse._HelpAction)]
    if verbs := next((one for one in actions if isinstance(one, argparse._SubParsersAction)), None):
        return [line for verb, sub in verbs.choices.items() for line in _lines_of(sub, [*command, verb])]
    positional = [word for one in actions if not one.option_strings for word in next(_spellings(one))[0]]
    groups = [group._group_actions for group in parser._mutually_exclusive_groups if group.required]
    lines = []
    for action in [None, *(one for one in actions if one.option_strings)]:
        needed = [one for one in actions if one.option_strings and one.required and one is not action]
        needed += [group[0] for group in groups if action not in group]
        base = [*command, *positional, *(word for one in needed for word in next(_spellings(one))[0])]
        for candidates in _spellings(action) if action else [[[]]]:
            accepted = [base + words for words in candidates if parse_only(base + words)]
            assert accepted, f"no value suits {base + candidates[0]}: add one to _VALUES"
            lines.append(" ".join(accepted[0]))
    for action in (one for one in actions if one.choices and not one.option_strings):
        first, *others = action.choices
        lines += [lines[0].replace(f" {first}", f" {other}") for other in others]
    return list(dict.fromkeys(lines))


def command_lines():
    cli = importlib.import_module("harness.cli.main")
    commands = cli.commands() if hasattr(cli, "commands") else cli._COMMANDS

    def capture(parser, *_):
        if parser.prog == "kube-harness":
            return argparse.Namespace(command=command)
        raise Parsed(parser)

    lines = []
    for command in sorted(commands.keys() - {"run", "pod-scaler"}):  # those have parsers of other kinds
        try:
            with mock.patch.multiple(argparse.ArgumentParser, **dict.fromkeys(_PARSING, capture)):
                cli.main([command])
        except Parsed as parsed:
            parser = parsed.args[0]
        lines += _lines_of(parser, [command])
    return lines


def pod_scaler_flags():
    from harness.subjects.podscaler.flags import GROUPS

    return [f"--{name}={flag.default}" for group in GROUPS.values() for name, flag in group.items()]


def pytest_surface():
    """The plugin's options, each with a value, and its fixtures."""
    config = _prepareconfig(["--noconftest", "-p", "no:locust"])
    groups = [group for group in config._parser._groups if group.name.startswith("kube-harness")]
    options = []
    for option in (option for group in groups for option in group.options):
        settings = option.attrs()
        values = {"--armada-class": "default=name", "--chaos-abort-error-rate": "5%"}
        for name in option.names():
            if settings.get("action") == "store_true" or settings.get("nargs") == 0:
                options.append(name)
            else:
                options += [f"{name}={value}" for value in settings.get("choices") or [values.get(name, 7)]]
    plugins = [one for one in config.pluginmanager.get_plugins() if inspect.ismodule(one)]
    ours = [one for one in plugins if one.__name__.startswith("harness.")]
    fixtures = [
        name for one in ours for name, value in vars(one).items() if "Fixture" in type(value).__name__
    ]
    return {"pytest options": options, "fixtures": sorted(fixtures)}


def action_inputs():
    action = yaml.safe_load((Path(harness.__file__).parents[1] / "action.yml").read_text())
    return {
        name: {"default": one.get("default"), "required": one.get("required", False)}
        for name, one in action["inputs"].items()
    }


if __name__ == "__main__":
    surface = {
        "python": python_names(),
        "commands": command_lines(),
        "pod-scaler flags": pod_scaler_flags(),
        **pytest_surface(),
        "action inputs": action_inputs(),
    }
    print(json.dumps(surface, indent=1))
