from typing import TYPE_CHECKING

from harness.kube.nodes import in_order
from harness.rehearse.steps.step import EACH, Step

if TYPE_CHECKING:
    from harness.rehearse.context import StepContext


class MemoryPressure(Step):
    name = "memory-pressure"
    metavar = "NODE|each"
    help = "predict whom the kubelet would evict as pods grow towards their memory limits"

    def play(self, context: "StepContext") -> None:
        from harness.rehearse.effects.memory_pressure import predict_evictions

        # A prediction changes nothing, so one play serves for every node.
        each = self.argument == EACH
        nodes = in_order(context.all("Node")) if each else [context.get("Node", self.argument)]
        predict_evictions(context, nodes)
