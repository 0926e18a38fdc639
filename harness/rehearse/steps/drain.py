from typing import TYPE_CHECKING

from harness.kube.nodes import in_order
from harness.kube.objects import dig, name_of
from harness.rehearse.steps.step import ALL, Step, Sweep, Touches
from harness.terminal import progress

if TYPE_CHECKING:
    from harness.rehearse.context import StepContext


class Drain(Step):
    name = "drain"
    metavar = "NODE|all"
    help = (
        "as `kubectl drain --force --delete-emptydir-data --ignore-daemonsets`; `all` takes each node in "
        "turn and uncordons it, passing over one that is blocked"
    )

    def _touches(self) -> Touches:
        return Touches(sweep=Sweep.DRAIN) if self.argument == ALL else Touches(node=self.argument)

    def play(self, context: "StepContext") -> None:
        if self.argument != ALL:
            context.drain(context.get("Node", self.argument))
            return
        for node in context._to_drain(in_order(context.all("Node"))):
            progress(f"  draining {name_of(node)}")
            context.drain(node)
            context.settle(judging=f"While {name_of(node)} is out")
            context.patch(node, {"spec": {"unschedulable": bool(dig(node, "spec", "unschedulable"))}})
            context.settle()
