"""Dispatch to a subcommand, importing only that one."""

import argparse
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness import hooks
from harness.cli.ending import exit_status_of
from harness.terminal import table

# Each is a module of this package with `main(arguments: list[str]) -> int`.
_COMMANDS = {
    "run": "run the bundled suites; takes pytest's arguments",
    "rehearse": "show what your manifests do on a change, a drain or a node loss",
    "snapshot": "read a cluster into a file for rehearse",
    "check": "judge a stored history again, with no cluster",
    "timeline": "draw a stored history as a page",
    "report": "write the Allure page from the last results",
    "compare": "show what changed between two conformance reports",
    "prove": "run the suites against misconfigured clusters",
    "up": "start a cluster and print the path of its kubeconfig",
    "down": "remove a cluster that `up` or --cluster-keep left running",
    "cleanup": "undo and remove what a killed run left behind",
    "doctor": "say which providers this machine can run",
    "image": "build the node image for kind, or the stress image",
}


class Command(NamedTuple):
    summary: str
    main: Callable[[list[str]], int]


def commands(crashes: list[hooks.PluginCrashed] | None = None) -> dict[str, Command]:
    found = {name: Command(text, hooks.on_call(f"harness.cli.{name}")) for name, text in _COMMANDS.items()}

    def take(plugin: str, command: tuple[str, str, Callable[[list[str]], int]]) -> None:
        name, summary, run = command

        def blamed(arguments: list[str]) -> int:
            with hooks.blame(plugin, f"in the command {name}"):
                try:
                    return int(run(arguments))
                except SystemExit as error:  # argparse's way to end
                    ending = error
            raise ending

        if found.setdefault(name, Command(summary, blamed)).main is not blamed:
            raise ValueError(f"there is already a command {name}")

    hooks.gather("commands", take, crashes)
    return found


def _parser(known: dict[str, Command]) -> argparse.ArgumentParser:
    rows = table((name, command.summary) for name, command in known.items())
    parser = argparse.ArgumentParser(
        prog="kube-harness",
        usage="%(prog)s COMMAND [ARGUMENTS]",
        description="commands:\n" + "\n".join(f"  {line}" for line in rows),
        epilog="exit status: 0 all held; 1 a failure or finding; 2 bad input or a missing prerequisite; "
        "3 inconclusive",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=known, metavar="COMMAND", help="each takes --help")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    command = "".join(words[:1])

    def dispatch() -> int:
        if command in _COMMANDS:  # no plugin can stand in the way of `down` or `cleanup`
            return hooks.on_call(f"harness.cli.{command}")(words[1:])
        crashes: list[hooks.PluginCrashed] = []
        known = commands(crashes)
        if crashes and command not in (*known, "--help", "-h", ""):
            raise crashes[0]
        return known[_parser(known).parse_args(words[:1]).command].main(words[1:])

    return exit_status_of(command, dispatch)
