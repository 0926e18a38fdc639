"""What to rehearse, from the words of a command line. The command and the pytest fixture share them."""

import argparse
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from harness import hooks
from harness.documents import Document
from harness.errors import HarnessError
from harness.rehearse.failing import NEW, parse_fail_on
from harness.rehearse.formats import SUFFIXES
from harness.rehearse.inputs.tree import Tree
from harness.rehearse.live_options import Target, add_live_options, misuse
from harness.rehearse.selection import InputOptions
from harness.rehearse.settings import FILE_NAME, OPTIONS, Settings, keys_of, read_settings, text_of
from harness.rehearse.steps.step import Step


@dataclass(frozen=True, kw_only=True)
class RehearsalPlan(InputOptions):
    steps: Sequence[Step]
    nodes: Sequence[str]
    accept: Path | None
    output: Path | None
    format: str
    provider: str | None
    profile: str | None
    version: str | None
    binaries: Path | None = None
    base: Sequence[str] = ()
    stand_ins: Sequence[str] = ()
    base_ref: str | None = None
    cluster: str | None = None
    fail_on: Sequence[str] = (NEW,)
    settings: Settings | None = None
    verify_fixes: bool = False
    exact: bool = False
    seed: int | None = None
    placements: int | None = None
    live: bool = False
    images: Sequence[str] = ()
    traffic: Sequence[Target] = ()
    locustfile: Path | None = None
    rate: int | None = None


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
    add(
        "paths",
        nargs="*",
        metavar="PATH",
        help="a file, folder, chart, kustomization or snapshot; - is stdin",
    )
    add("--base", action="append", default=[], metavar="PATH", help="the state before the change")
    add("--base-ref", metavar="REF", help="take that state from git, at the merge base of REF and HEAD")
    add("--cluster", metavar="SNAPSHOT", help="play among the nodes and other tenants of this cluster")
    add(
        "--fail-on",
        type=parse_fail_on,
        default=(NEW,),
        metavar="WHAT",
        help="new (or worse; the default), any (the base's too), warnings, none, or kinds of finding, "
        "joined by commas",
    )
    add("--values", action="append", default=[], metavar="FILE", help="for Helm charts; the last one wins")
    add("--release", metavar="NAME", help="for Helm charts (default: the chart's name)")
    add(
        "--exclude",
        action="append",
        default=[],
        metavar="PATTERN",
        help="files and folders to leave out, such as tests or *.bak.yaml",
    )
    add(
        "--stand-ins",
        action="append",
        default=[],
        metavar="FILE",
        help="what your own operators and injectors make",
    )
    add("--config", type=Path, metavar="FILE", help=f"the settings (default: {FILE_NAME}, if it is there)")
    add("--env", metavar="NAME", help="one of the settings' environments")
    add(
        "--nodes",
        action="append",
        default=[],
        metavar="COUNT:cpu=4,memory=16Gi",
        help="a pool of nodes; also takes other resources, name=POOL, label:KEY=VALUE and "
        "taint:KEY=VALUE:EFFECT (default: the input's Node objects, or else nodes that fit the workloads)",
    )
    add("--namespace", "-n", help="for objects that name none (default: default)")
    add("--accept", type=Path, metavar="FILE", help="known findings, which do not fail the run")
    add("--exact", action="store_true", help="play every pod of a large input, and keep none as ballast")
    add("--verify-fixes", action="store_true", help="apply each patch in memory, and play the steps again")
    add(
        "--seed",
        type=_number(0, 10**9),
        metavar="N",
        help="decides all that Kubernetes leaves to chance (default: 1)",
    )
    add(
        "--placements", type=_number(1, 100), metavar="N", help="try so many starting placements (default: 1)"
    )
    add("--format", choices=SUFFIXES, default="text", help="of the report that is printed (default: text)")
    add("--output", type=Path, metavar="DIR", help="keep every format, the history and the timeline")
    add(
        "--version", metavar="1.34", help="of Kubernetes (default: a snapshot's or the nearest, or else 1.34)"
    )
    add("--binaries", type=Path, metavar="DIR", help="your own build of Kubernetes' programs")
    add("--profile", metavar="NAME|FILE", help="a cluster profile with your control plane's settings")
    add(
        "--provider",
        choices=("sim", "native", "kind"),
        help="whose cluster (default: sim, or native with --live, where that can run; or else kind)",
    )
    add_live_options(parser, rate=_number(5, 1000))
    steps = parser.add_argument_group("steps, played in the order given")
    for name, step in hooks.classes("steps", Step).items():  # type: ignore[type-abstract]
        with hooks.blame(hooks.plugin_of(step), f"in declaring --{name}"):
            described: dict[str, Any] = {"metavar": step.metavar, "help": step.help.replace("%", "%%")}
            steps.add_argument(
                f"--{name}", action="append", type=partial(_step, step), dest="steps", default=[], **described
            )
    given = vars(parser.parse_intermixed_args(words))
    if given["base"] and given["base_ref"] is not None:
        parser.error("give --base or --base-ref, not both")
    if problem := misuse(given):
        parser.error(problem)
    file, environment = given.pop("config"), given.pop("env")
    if file is None and environment is None and not os.path.lexists(FILE_NAME):
        return RehearsalPlan(**given)
    file = file or Path(FILE_NAME)
    settings = read_settings(file, Tree.around(file.parent), environment, choose=not given["paths"])
    return _with_settings(RehearsalPlan(**given, settings=settings), settings, parser)


def _with_settings(plan: RehearsalPlan, settings: Settings, parser: _Parser) -> RehearsalPlan:
    """An option on the command line replaces its setting."""
    steps = [_step_in(settings, entry) for entry in settings.items("steps")]
    clusters = map(settings.path, settings.items("cluster"))
    plan = replace(plan, steps=plan.steps or steps, cluster=plan.cluster or next(clusters, None))
    for key, option in OPTIONS.items():
        field, words = (
            option.replace("-", "_"),
            [f"--{option}={text_of(each)}" for each in settings.items(key)],
        )
        try:
            value = getattr(parser.parse_args(words), field)
        except HarnessError as error:
            raise settings.entries[key].error(str(error)) from None
        if getattr(plan, field) == parser.get_default(field):
            plan = replace(plan, **{field: value})
    return plan


def _step_in(settings: Settings, entry: Document) -> Step:
    if not isinstance(entry.value, dict) or len(entry.value) != 1:
        raise entry.error("write each step as `- NAME: ARGUMENT`, such as `- drain: all`")
    # What a plugin's step would do with a stranger's argument is not ours to know.
    every = hooks.classes("steps", Step)  # type: ignore[type-abstract]
    ours = {name: step for name, step in every.items() if hooks.plugin_of(step) == hooks.OURS}
    ((name, argument),) = keys_of(entry, ours).items()
    text = text_of(argument)
    try:
        step = _step(ours[name], text)
    except HarnessError as error:
        raise argument.error(str(error)) from None
    return _step(ours[name], settings.path(argument)) if step._paths else step


def _number(least: int, most: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isdecimal() and len(text) <= len(str(most)) and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"give a whole number from {least} to {most:,}")
        return int(text)

    return read


def _step(step: type[Step], argument: str) -> Step:
    try:
        with hooks.blame(hooks.plugin_of(step), f"in reading --{step.name} {argument}"):
            made = step(argument)
            made.argument = argument  # even if its __init__ does not call ours
            return made
    except HarnessError as error:
        raise HarnessError(f"--{step.name} {argument}: {error}") from None
