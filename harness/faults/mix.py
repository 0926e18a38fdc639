"""Play rounds of faults against a workload."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness.cluster import Cluster
from harness.errors import Unsupported
from harness.expect import Expect
from harness.expect.pods import pods_of, running
from harness.faults.fault import Fault, Targets, blamed, hold
from harness.faults.schedule import Round, generate_schedule, mixable, write_schedule
from harness.kube.objects import Json, name_of
from harness.kube.pods import is_ready, node_of

_LONGEST_ROUND = 900
_LONGEST_LIMIT = 7 * 24 * 3600
_RECOVERY_SECONDS = 120  # controllers back off for up to a minute after an outage


@dataclass(frozen=True)
class Mix:
    """A random run: generated from a seed until the time is up, or else played from a stored schedule."""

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
        available = {name: one for name, one in mixable().items() if not any(map(cluster.lacks, one.needs))}
        if missing := {name for one in self.replay or () for name in one.faults} - set(available):
            raise Unsupported(
                f"the schedule has {', '.join(sorted(missing))}, which this cluster cannot take"
            )
        end = cluster.recorder.now() + self.duration
        played: list[Round] = []
        cluster.recorder.note("mix", {"phase": "start"})
        try:
            for one in self.replay or generate_schedule(self.seed, list(available.values())):
                played.append(one)
                if not self.replay:
                    write_schedule(self.schedule_path, self.seed, played)
                targets = Targets(
                    cluster, _node_to_strike(cluster, nodes, workload, one.pick), workload, quota, one.pick
                )
                _play([available[name] for name in one.faults], targets, one.seconds)
                if not self.replay and cluster.recorder.now() >= end:
                    break
        except Exception as error:
            error.add_note(f"round:   {len(played)}; play it again with --chaos-replay {self.schedule_path}")
            raise
        finally:
            cluster.recorder.note("mix", {"phase": "end"})
        return played


def _node_to_strike(cluster: Cluster, nodes: Sequence[Json], workload: Json, pick: int) -> Json:
    """The one picked, or else the next that has a pod of the workload."""
    occupied = {node_of(pod) for pod in pods_of(cluster.state(), workload) if is_ready(pod)}
    in_turn = [nodes[(pick + step) % len(nodes)] for step in range(len(nodes))]
    return next((node for node in in_turn if name_of(node) in occupied), in_turn[0])


def _play(faults: Sequence[type[Fault]], at: Targets, seconds: float) -> None:
    __tracebackhide__ = True
    with ExitStack() as stack:
        for fault in faults:
            with blamed(fault):
                stack.enter_context(fault().aim(at))
        hold(at.cluster, seconds)
    Expect(at.cluster.recorder).eventually(running(at.workload), within=_RECOVERY_SECONDS)
