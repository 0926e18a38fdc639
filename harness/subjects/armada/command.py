"""`kube-harness armada`: run the bundled scheduler, or talk to any Armada as armadactl does."""

import argparse
import math
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from fractions import Fraction
from pathlib import Path

from harness.errors import HarnessError
from harness.subjects.armada import require_extra
from harness.subjects.armada.credentials import Credentials
from harness.terminal import progress

_PORT = 50051


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    require_extra()
    (_serve if options.action == "serve" else _talk)(options)
    return 0


def _talk(options: argparse.Namespace) -> None:
    from harness.subjects.armada.client import commands
    from harness.subjects.armada.client.connection import Connection, Endpoint

    endpoint, credentials = Endpoint.parse(options.url, options.ca), _read(options.credentials)
    with _signals_fatal(), Connection(endpoint, credentials) as armada:
        try:
            getattr(commands, options.action)(armada, options)
        except BrokenPipeError:
            if options.action != "watch":  # `watch | head` is fine, but a submission was cut short
                raise HarnessError("stopped, because the output was closed") from None
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _signals_fatal() -> Iterator[None]:
    """A client has nothing to tear down, and a KeyboardInterrupt inside gRPC can hang it for good."""
    usual = {number: signal.signal(number, signal.SIG_DFL) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


def _serve(options: argparse.Namespace) -> None:
    from harness.kube import Api
    from harness.subjects.armada.scheduler.model import PriorityClass
    from harness.subjects.armada.scheduler.server import serving
    from harness.subjects.armada.scheduler.settings import Settings

    settings = Settings(
        classes={
            **Settings().classes,
            **{name: PriorityClass(name, *rest) for name, *rest in options.classes},
        },
        class_override=None if options.keep_class else options.class_override,
        protected_fraction=Fraction(str(options.protected_fraction)),
        round_seconds=options.round_seconds,
        queue_cache_seconds=options.queue_cache_seconds,
        administrator=_read(options.credentials),
        guest=_read(options.guest_credentials),
    )
    with (
        closing(Api(options.kubeconfig, options.context)) as api,
        serving(api, settings, port=options.port) as it,
    ):
        with suppress(KeyboardInterrupt):
            progress("serving Armada's API with the bundled scheduler, a reference target; Ctrl-C stops it")
            print(it.address, flush=True)
            it.stopping.wait()
        progress("removing the scheduler's pods")


def _read(path: Path | None) -> Credentials | None:
    return Credentials.read(path) if path else None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="kube-harness armada", description=__doc__)
    verbs = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_serve(verbs.add_parser("serve", help="run the bundled scheduler on a cluster"))

    create = verbs.add_parser("create", help="create a queue").add_subparsers(required=True)
    queue = _client(create.add_parser("queue"), "create_queue", "queue")
    queue.add_argument(
        "--priority-factor", type=_number(1), default=1.0, metavar="N", help="2 halves its share"
    )
    for flag, who in (("--owners", "users"), ("--group-owners", "groups")):
        about = f"{who} who may do everything on it"
        queue.add_argument(flag, type=lambda text: text.split(","), default=[], metavar="A,B", help=about)

    submit = _client(verbs.add_parser("submit", help="submit the jobs of a file"), "submit")
    about = "YAML or JSON, as for armadactl; sent 200 jobs to a request, and a refused request submits none"
    submit.add_argument("file", type=Path, help=about)

    watch = _client(verbs.add_parser("watch", help="print a job set's events"), "watch", "queue", "job_set")
    watch.add_argument("--exit-if-inactive", action="store_true", help="stop once every job has ended")

    preempt = verbs.add_parser("preempt", help="preempt a job").add_subparsers(required=True)
    one = _client(preempt.add_parser("job"), "preempt", "queue", "job_set", "job")
    one.add_argument("reason", nargs="?", default="", help="at most 50 bytes")

    for verb, does in (("reprioritize", "change the priority of"), ("cancel", "cancel")):
        targets = verbs.add_parser(verb, help=f"{does} a job or a job set").add_subparsers(required=True)
        for target, names in (("job", ("queue", "job_set", "job")), ("job-set", ("queue", "job_set"))):
            command = _client(targets.add_parser(target), verb, *names)
            if verb == "reprioritize":
                command.add_argument("priority", type=_number(0), help="the lowest goes first")
    return parser


def _client(parser: argparse.ArgumentParser, action: str, *names: str) -> argparse.ArgumentParser:
    parser.set_defaults(action=action)
    for name in names:
        parser.add_argument(name, type=_name)
    add = parser.add_argument
    add("--armada-url", "--armadaUrl", dest="url", default=f"127.0.0.1:{_PORT}", help="default: %(default)s")
    add("--armada-ca", dest="ca", type=Path, metavar="FILE", help="trust this authority for TLS")
    add(
        "--armada-credentials", dest="credentials", type=Path, metavar="FILE", help="USER:PASSWORD or a token"
    )
    return parser


def _add_serve(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action="serve")
    add = parser.add_argument
    add("--kubeconfig", type=Path, required=True, metavar="FILE", help="the cluster to run pods on")
    add("--context", help="of that kubeconfig")
    add("--port", type=_port, default=_PORT, help="on 127.0.0.1; 0 picks a free one (default: %(default)s)")
    add(
        "--protected-fraction",
        type=_number(0),
        default=1,
        metavar="N",
        help="as protectedFractionOfFairShare; the suite and the checkers expect the default, 1",
    )
    add("--round-seconds", type=_number(0), default=0.1, metavar="S", help="Armada's own is 10")
    add(
        "--queue-cache-seconds",
        type=_number(0),
        default=0.0,
        metavar="S",
        help="how long a new queue may look absent",
    )
    add(
        "--class",
        dest="classes",
        type=_class,
        action="append",
        default=[],
        metavar="NAME=PRIORITY[,preemptible]",
        help="beside armada-default (1000), armada-preemptible (1000, preemptible) and armada-urgent (2000)",
    )
    add(
        "--credentials",
        type=Path,
        metavar="FILE",
        help="require these of callers, or any local user can run pods",
    )
    add("--guest-credentials", type=Path, metavar="FILE", help="a user who has only what queues grant")
    override = parser.add_mutually_exclusive_group().add_argument
    override(
        "--class-override",
        default="armada-default",
        metavar="NAME",
        help="every pod's class, which is made for the run if the cluster lacks it; '' for none",
    )
    override("--keep-class", action="store_true", help="give each pod its job's class")


def _name(text: str) -> str:
    if not text or not text.isprintable():  # as from an unset shell variable
        raise argparse.ArgumentTypeError(f"{text!r} is not a name")
    return text


def _number(least: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= float(text) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a number of at least {least}")
        return float(text)

    return number


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text} is not a port")
    return int(text)


def _class(text: str) -> tuple[str, int, bool]:
    if not (match := re.fullmatch(r"([a-z0-9.-]+)=(-?\d{1,9})(,preemptible)?", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not like batch=500 or batch=500,preemptible")
    return match[1], int(match[2]), bool(match[3])
