"""What to rehearse, from the words of a command line. The command and the pytest fixture share them."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from harness.errors import HarnessError
from harness.rehearse.findings import Ref
from harness.rehearse.inputs.manifest import ROLLING, SCALABLE

ALL = "all"
FORMATS = ("text", "json", "junit", "markdown")

_SHORT_NAMES = {
    "deploy": "Deployment",
    "sts": "StatefulSet",
    "ds": "DaemonSet",
    "rs": "ReplicaSet",
    "rc": "ReplicationController",
}
_STEPS = {
    "apply": ("PATH", "create or update these manifests"),
    "scale": ("NS/KIND/NAME=N", "set a workload's replicas"),
    "rollout": ("NS/KIND/NAME|all", "restart a workload's pods, as a new version would"),
    "drain": ("NODE|all", "cordon a node and evict its pods; `all` takes each in turn, and uncordons it"),
    "lose": ("NODE", "remove a node without warning"),
}


@dataclass(frozen=True)
class Step:
    verb: str
    argument: str
    target: Ref | None = None
    replicas: int = 0

    def __str__(self) -> str:
        return f"--{self.verb} {self.argument}"


@dataclass(frozen=True, kw_only=True)
class Plan:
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


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise HarnessError(f"{message}; see `kube-harness rehearse --help`")


class _AddStep(argparse.Action):
    def __call__(self, _: Any, namespace: argparse.Namespace, value: Any, option: str | None = None) -> None:
        namespace.steps = [*namespace.steps, _step(self.const, value)]


def parse_plan(words: Sequence[str]) -> Plan:
    parser = _Parser(
        prog="kube-harness rehearse",
        description="Load manifests into a throwaway control plane, play the steps, and report who is "
        "preempted, refused or stuck. With no step, the starting state is judged.",
        epilog="exit status: 0 no finding; 1 a finding; 2 bad input; 3 the cluster did not settle",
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
    for verb, (metavar, meaning) in _STEPS.items():
        steps.add_argument(
            f"--{verb}", action=_AddStep, const=verb, dest="steps", default=[], metavar=metavar, help=meaning
        )
    return Plan(**vars(parser.parse_intermixed_args(words)))


def _step(verb: str, argument: str) -> Step:
    if verb == "scale":
        target, _, replicas = argument.partition("=")
        if not re.fullmatch(r"[0-9]{1,9}", replicas):
            raise HarnessError(f"--scale {argument}: write NS/KIND/NAME=N, such as shop/Deployment/web=5")
        return Step(verb, argument, _workload(f"--scale {argument}", target, SCALABLE), int(replicas))
    if verb == "rollout" and argument != ALL:
        return Step(verb, argument, _workload(f"--rollout {argument}", argument, ROLLING))
    return Step(verb, argument)


def _workload(option: str, text: str, kinds: Sequence[str]) -> Ref:
    parts = text.split("/")
    if len(parts) != 3 or not all(parts):
        raise HarnessError(f"{option}: name a workload as NS/KIND/NAME, such as shop/Deployment/web")
    namespace, spelling, name = parts
    spellings = {kind.lower() + ending: kind for kind in kinds for ending in ("", "s")} | _SHORT_NAMES
    kind = spellings.get(spelling.lower())
    if kind is None or kind not in kinds:
        raise HarnessError(f"{option}: the kind must be one of {', '.join(kinds)}")
    return Ref(namespace, kind, name)
