from collections.abc import Sequence
from typing import TYPE_CHECKING

from harness.kube.nodes import in_order, is_unreachable
from harness.kube.objects import name_of
from harness.rehearse.steps.step import EACH, Step, Sweep, Touches

if TYPE_CHECKING:
    from harness.rehearse.context import StepContext


class FailNode(Step):
    name = "fail-node"
    metavar = "NODE|each"
    help = "a node stops answering, and stays in the API; `each` tries every one from the same state"

    def _alternatives(self, context: "StepContext") -> Sequence[Step]:
        nodes = in_order(context.all("Node")) if self.argument == EACH else ()
        return list(
            map(FailNode, context._to_fail([node for node in nodes if not is_unreachable(node)], name_of))
        )

    def _touches(self) -> Touches:
        return Touches(sweep=Sweep.NODES) if self.argument == EACH else Touches(node=self.argument)

    def play(self, context: "StepContext") -> None:
        from harness.rehearse.effects.node_failure import fail_nodes

        fail_nodes(context, [] if self.argument == EACH else [context.get("Node", self.argument)])
