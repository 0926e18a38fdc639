"""What the steps of a scenario do, taken together."""

from dataclasses import dataclass, field

from harness.kube.objects import Ref
from harness.rehearse.inputs.manifest import Manifest
from harness.rehearse.scenario import Script
from harness.rehearse.simulation.ballast import TooNarrow
from harness.rehearse.steps.step import EACH, Sweep


@dataclass
class Doings:
    touched: set[Ref] = field(default_factory=set)  # written, removed, scaled or restarted
    written: list[Manifest] = field(default_factory=list)
    nodes: set[str] = field(default_factory=set)  # named, to be emptied
    sweeps: set[Sweep] = field(default_factory=set)
    failing: str = ""  # a zone, or `each`
    forking: list[str] = field(default_factory=list)
    fails_last: bool = False
    fires: int = 0  # steps that fire CronJobs

    @property
    def evicts(self) -> bool:
        return bool(self.sweeps - {Sweep.ROLLOUT, Sweep.SCALE})


def doings_of(script: Script) -> Doings:
    doings = Doings()
    for step, bundle in script:
        # A step that inherits the method may do more than its parent.
        if "_touches" not in vars(type(step)) or (reach := step._touches()) is None:
            raise TooNarrow(f"{step} may reach any pod")
        fails = reach.sweep in (Sweep.ZONES, Sweep.NODES)
        if (doings.sweeps and (reach.node or fails)) or reach.sweep in doings.sweeps & {Sweep.DRAIN}:
            raise TooNarrow(f"what {step} does depends on where an earlier step left every pod")
        named = {each.ref for each in (*bundle.built_in, *bundle.withdrawn)} if reach.applies else set()
        named.update(reach.objects)
        doings.touched |= named
        doings.written += [each for each in bundle.built_in if each.ref in named]
        doings.nodes |= {reach.node} - {""}
        doings.sweeps |= {reach.sweep} if reach.sweep else set()
        doings.failing = step.argument if fails else doings.failing
        doings.forking += [str(step)] * (fails and step.argument == EACH)
        doings.fails_last = fails
        doings.fires += reach.fires
    return doings
