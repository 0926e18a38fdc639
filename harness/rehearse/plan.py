"""What to rehearse, from the words of a command line. The command and the pytest fixture share them."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from harness import hooks
from harness.errors import HarnessError
from harness.rehearse.steps.step import Step

FORMATS = ("text", "json", "junit", "markdown")


@dataclass(frozen=True, kw_only=True)
class RehearsalPlan:
    paths: Sequence[str]
    steps: Sequence[Step]
    nodes: Sequence[str]
    namespace: str
    accept: Path | None
    output: Path | None
    format: str
    provider: str | None
    profile: str | None
    version: str | None
    live: bool = False  # on the profile's nodes and the provider's own kubelets


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise HarnessError(f"{message}; see `kube-harness rehearse --help`")


def parse_plan(words: Sequence[str]) -> RehearsalPlan:
    parser = _Parser(
        prog="kube-harness rehearse",
        description="Load manifests into a throwaway control plane, play the steps, and report who is "
        "preempted, refused or stuck. With no step, the starting state is judged.",
        epilog="exit status: 0 no finding; 1 a finding; 2 bad input; 3 inconclusive",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a file, folder, kustomization or snapshot; - is stdin")
    add(
        "--nodes",
        action="append",
        default=[],
        metavar="COUNT:cpu=4,memory=16Gi",
        help="a pool of nodes; also takes other resources, name=POOL, label:KEY=VALUE and "
        "taint:KEY=VALUE:EFFECT (default: the input's Node objects, or else nodes that fit the workloads)",
    )
    add("--namespace", "-n", default="default", help="for objects that name none (default: default)")
    add("--accept", type=Path, metavar="FILE", help="known findings, which do not fail the run")
    add("--format", choices=FORMATS, default="text")
    add("--output", type=Path, metavar="DIR", help="keep the report, history and timeline there")
    add("--version", metavar="1.34", help="of Kubernetes")
    add("--profile", metavar="NAME|FILE", help="a cluster profile with your control plane's settings")
    add("--provider", choices=("sim", "kind"), help="whose control plane (default: sim where it can run)")
    steps = parser.add_argument_group("steps, played in the order given")
    for name, step in hooks.classes("steps", Step).items():  # type: ignore[type-abstract]
        with hooks.blame(hooks.plugin_of(step), f"in declaring --{name}"):
            described: dict[str, Any] = {"metavar": step.metavar, "help": step.help.replace("%", "%%")}
            steps.add_argument(
                f"--{name}", action="append", type=partial(_step, step), dest="steps", default=[], **described
            )
    return RehearsalPlan(**vars(parser.parse_intermixed_args(words)))


def _step(step: type[Step], argument: str) -> Step:
    try:
        with hooks.blame(hooks.plugin_of(step), f"in reading --{step.name} {argument}"):
            made = step(argument)
            made.argument = argument  # even if its __init__ does not call ours
            return made
    except HarnessError as error:
        raise HarnessError(f"--{step.name} {argument}: {error}") from None
