"""Dispatch to a subcommand, importing only that one."""

import argparse
import importlib
import signal
import sys
from collections.abc import Sequence

from harness.errors import HarnessError, Inconclusive, SetupFailed
from harness.terminal import progress, table
from harness.verdict import EXIT_BAD_INPUT, Verdict

# Each is a module of this package with `main(arguments: list[str]) -> int`.
_COMMANDS = {
    "run": "run the bundled suites; takes pytest's arguments",
    "rehearse": "show what your manifests do on a change, a drain or a node loss",
    "snapshot": "read a cluster into a file for rehearse",
    "check": "judge a stored history again, with no cluster",
    "timeline": "draw a stored history as a page",
    "report": "write the Allure page from the last results",
    "prove": "run the suites against misconfigured clusters",
    "up": "start a cluster and print the path of its kubeconfig",
    "down": "remove a cluster that `up` or --cluster-keep left running",
    "cleanup": "undo and remove what a killed run left behind",
    "doctor": "say which providers this machine can run",
    "image": "build the node image for kind, or the stress image",
    "pod-scaler": "the pod-scaler webhook, producer and UI",
    "armada": "serve or talk to an Armada API",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kube-harness",
        usage="%(prog)s COMMAND [ARGUMENTS]",
        description="commands:\n" + "\n".join(f"  {line}" for line in table(_COMMANDS.items())),
        epilog="exit status: 0 all held; 1 a failure or finding; 2 bad input or a missing prerequisite; "
        "3 inconclusive",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=_COMMANDS, metavar="COMMAND", help="each takes --help")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    command = _parser().parse_args(words[:1]).command
    # SIGTERM must unwind like Ctrl-C, or nothing would be torn down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        module = importlib.import_module(f"harness.cli.{command.replace('-', '_')}")
        return int(module.main(words[1:]))
    except (HarnessError, SetupFailed) as error:
        progress(f"kube-harness {command}: {error}")
        return EXIT_BAD_INPUT
    except Inconclusive as error:
        progress(f"kube-harness {command}: inconclusive: {error}")
        return Verdict.INCONCLUSIVE.exit_status
    except KeyboardInterrupt:
        progress(f"kube-harness {command}: interrupted")
        return 128 + signal.SIGINT
