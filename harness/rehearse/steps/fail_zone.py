from collections.abc import Sequence
from typing import TYPE_CHECKING

from harness.errors import HarnessError
from harness.kube.nodes import ZONE, is_unreachable, zone_of
from harness.kube.objects import name_of
from harness.rehearse.steps.step import EACH, Step, Sweep, Touches
from harness.wording import listed

if TYPE_CHECKING:
    from harness.rehearse.context import StepContext


class FailZone(Step):
    name = "fail-zone"
    metavar = "ZONE|each"
    help = "all the nodes of a zone stop answering; `each` tries every zone from the same state"

    def _alternatives(self, context: "StepContext") -> Sequence[Step]:
        nodes = context.all("Node") if self.argument == EACH else ()
        running = [node for node in nodes if zone_of(node) and not is_unreachable(node)]
        return list(map(FailZone, sorted(context._to_fail(running, zone_of))))

    def _touches(self) -> Touches:
        return Touches(sweep=Sweep.ZONES)

    def play(self, context: "StepContext") -> None:
        from harness.rehearse.effects.node_failure import fail_nodes

        nodes = context.all("Node")
        zones = sorted(filter(None, set(map(zone_of, nodes))))
        if not zones:
            raise HarnessError(f"{self}: no node has the label {ZONE}, so there is no zone to fail")
        if self.argument not in (*zones, EACH):
            raise HarnessError(f"{self}: there is no such zone at that point; there are: {listed(zones)}")
        if outside := sorted(name_of(node) for node in nodes if not zone_of(node)):
            context.assume(f"Nodes that lack the label {ZONE} outlive every zone: {listed(outside)}.")
        fail_nodes(context, [node for node in nodes if zone_of(node) == self.argument], zone=self.argument)
