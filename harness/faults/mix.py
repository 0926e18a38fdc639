"""Play rounds of faults against a workload."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import faults
from harness.cluster import Cluster
from harness.errors import Unsupported
from harness.expect import Expect
from harness.expect.pods import pods_of, running
from harness.faults.fault import Fault
from harness.faults.schedule import LESSER, MAIN, Round, deal, write_schedule
from harness.kube.objects import Json, name_of
from harness.kube.pods import is_ready
from harness.kube.quantity import parse_amounts

_FLOOD = 4
_LONGEST_ROUND = 900
_LONGEST_LIMIT = 7 * 24 * 3600
_RECOVERY_SECONDS = 120  # controllers back off for up to a minute after an outage


@dataclass(frozen=True)
class Mix:
    """A random run: dealt from a seed until the time is up, or else played from a stored schedule."""

    seed: int
    duration: float
    schedule_path: Path
    replay: Sequence[Round] | None = None

    @property
    def limit(self) -> float:
        """Seconds within which the run is sure to end: the `limit` for a load that goes on beside it."""
        if self.replay:
            return min(sum(one.seconds + _LONGEST_ROUND for one in self.replay), _LONGEST_LIMIT)
        return self.duration + _LONGEST_ROUND

    def play(self, cluster: Cluster, *, nodes: Sequence[Json], workload: Json, quota: Json) -> list[Round]:
        """Strike at these, and require after each round that the workload comes back. Gives the rounds."""
        __tracebackhide__ = True
        targets = _Targets(cluster, nodes, workload, quota)
        available = [
            name for name in MAIN + LESSER if not any(map(cluster.running.lacks, _named(name).needs))
        ]
        if missing := {name for one in self.replay or () for name in one.faults} - set(available):
            raise Unsupported(
                f"the schedule has {', '.join(sorted(missing))}, which this cluster cannot take"
            )
        end = cluster.recorder.now() + self.duration
        played: list[Round] = []
        try:
            for one in self.replay or deal(self.seed, available):
                played.append(one)
                if not self.replay:
                    write_schedule(self.schedule_path, self.seed, played)
                targets.play(one)
                if not self.replay and cluster.recorder.now() >= end:
                    break
        except Exception as error:
            error.add_note(f"round:   {len(played)}; play it again with --chaos-replay {self.schedule_path}")
            raise
        return played


@dataclass(frozen=True)
class _Targets:
    cluster: Cluster
    nodes: Sequence[Json]
    workload: Json
    quota: Json

    def play(self, one: Round) -> None:
        __tracebackhide__ = True
        with ExitStack() as stack:
            for name in one.faults:
                stack.enter_context(self._aim(name, one.pick))
            faults.hold(self.cluster, one.seconds)
        Expect(self.cluster.recorder).eventually(running(self.workload), within=_RECOVERY_SECONDS)

    def _aim(self, name: str, pick: int) -> AbstractContextManager[None]:
        fault = _named(name)
        match name:
            case "scheduler_restart" | "controller_manager_restart" | "api_server_restart":
                return fault(self.cluster)
            case "pod_kill":
                pods = sorted(
                    filter(is_ready, pods_of(self.cluster.recorder.state(), self.workload)), key=name_of
                )
                return fault(self.cluster, pods[pick % len(pods)])
            case "priority_flood":
                return fault(self.cluster, pods=_FLOOD, slots=1)
            case "shrinking_quota":
                hard = parse_amounts(self.quota["spec"]["hard"])
                halves = {resource: str(amount // 2) for resource, amount in hard.items() if amount >= 1}
                return fault(self.cluster, self.quota, to=halves)
        return fault(self.cluster, self.nodes[pick % len(self.nodes)])


def _named(name: str) -> Fault[Any]:
    fault: Fault[Any] = getattr(faults, name)
    return fault
