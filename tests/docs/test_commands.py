"""The manual's command lines, put to the real parsers. None of them is carried out."""

import argparse
import importlib
import inspect
import re
from contextlib import suppress

import pytest

from harness.cli.main import commands as all_commands
from harness.providers.profile import load_profile
from harness.rehearse.nodes import parse_pool
from harness.rehearse.plan import parse_plan
from harness.subjects.podscaler.flags import read_flags
from harness.tools.pins import supported_version
from tests.docs.manual import ROOT, commands, each, shell_lines, spans, words

OPTION = re.compile(r"(?<![\w-])--[a-zA-Z][\w-]*")
OPTIONS_OF_OTHER_PROGRAMS = {"--controllers", "--flag", "--image", "--worker"}
OPTIONS_OF_OTHER_PROGRAMS |= {"--force", "--delete-emptydir-data", "--ignore-daemonsets"}  # kubectl drain
_COMMANDS = all_commands()
MODULES = {"armada": "harness.subjects.armada.command"}


class Parsed(Exception):
    """Ends a command once it has read its arguments."""


@pytest.fixture
def parse(pytester, monkeypatch):
    def with_argparse(name, arguments):
        module = importlib.import_module(MODULES.get(name, f"harness.cli.{name}"))
        assert ".parse_args(" in inspect.getsource(module), f"nothing would stop `{name}` from running"
        real = argparse.ArgumentParser.parse_args

        def stop(parser, given):
            parser.allow_abbrev = False
            raise Parsed(real(parser, given))

        with monkeypatch.context() as patch, pytest.raises(Parsed) as parsed:
            patch.setattr(argparse.ArgumentParser, "parse_args", stop)
            module.main(arguments)
        return parsed.value.args[0]

    def parse(name, *arguments):
        assert name in _COMMANDS
        match name:
            case "run":
                return pytester.parseconfig(*arguments).option
            case "rehearse":
                return parse_plan(arguments)
            case "pod-scaler":
                return read_flags(arguments)
        return with_argparse(name, list(arguments))

    return parse


def check_values(options):
    """Those that are looked up only after parsing."""
    for name in ("version", "cluster_version"):
        if version := getattr(options, name, None):
            supported_version(version)
    for name in ("profile", "cluster_profile"):
        if (profile := getattr(options, name, None)) and not profile.endswith(".yaml"):
            load_profile(profile)
    for pool in getattr(options, "nodes", ()):
        parse_pool(pool)
    assert getattr(options, "markexpr", "") in ("", "conformance", "chaos", "live", "slow")
    ids = [name for names in getattr(options, "behaviour", ()) for name in names.split(",")]
    keyword = getattr(options, "keyword", "")
    if ids or keyword:
        suites = "".join(path.read_text() for path in (ROOT / "suites").rglob("test_*.py"))
        assert [name for name in ids if f'"{name}"' not in suites] == []
        assert re.search(rf"def test_\w*{keyword}", suites)


@each("command", commands("kube-harness"))
def test_a_command_line_is_accepted(command, parse):
    name, *arguments = words(command.text)

    if arguments and arguments[-1] not in ("...", "--help"):
        check_values(parse(name, *arguments))
    else:
        assert name in _COMMANDS


@each("command", commands("pytest"))
def test_a_pytest_line_is_accepted(command, parse):
    check_values(parse("run", *words(command.text)))


def test_each_option_that_the_text_names_exists(pytester, capsys):
    pytest_help = pytester.runpytest("--help").stdout.str()
    armada = [["serve"], ["create", "queue"], ["watch"]]
    usages = [[name] for name in _COMMANDS if name != "run"] + [["armada", *verb] for verb in armada]
    for name, *verb in usages:
        with suppress(SystemExit):
            _COMMANDS[name].main([*verb, "--help"])
    scripts = [*ROOT.glob("benchmarks/**/*.py"), *ROOT.glob("scripts/*.py"), ROOT / ".ci/cgroup2"]
    known = OPTION.findall(pytest_help + capsys.readouterr().out + "".join(s.read_text() for s in scripts))

    named = [(span, name) for span in spans() for name in OPTION.findall(span.text)]

    assert named
    assert [
        f"{span} {name}" for span, name in named if name not in {*known, *OPTIONS_OF_OTHER_PROGRAMS}
    ] == []


@each("command", commands("make"))
def test_a_make_target_and_its_variables_exist(command):
    makefile = "\n" + (ROOT / "Makefile").read_text()

    for word in words(command.text):
        name, assigned, _ = word.partition("=")
        assert (f"\n{name} ?=" if assigned else f"\n{name}:") in makefile


def test_each_environment_variable_is_read():
    source = "".join(path.read_text() for path in (ROOT / "harness").rglob("*.py"))
    named = {name for line in shell_lines() for name in re.findall(r"KUBE_HARNESS_\w+", line.text)}

    assert named
    assert {name for name in named if f'"{name}"' not in source} == set()
