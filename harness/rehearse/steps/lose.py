from typing import TYPE_CHECKING

from harness.rehearse.steps.step import Step, Touches

if TYPE_CHECKING:
    from harness.rehearse.context import StepContext


class Lose(Step):
    name = "lose"
    metavar = "NODE"
    help = "delete a node and its pods without warning"

    def _touches(self) -> Touches:
        return Touches(node=self.argument)

    def play(self, context: "StepContext") -> None:
        context.delete(context.get("Node", self.argument))
        context.assume(
            "A lost node's object is deleted, as a cloud does; until then its pods are not replaced."
        )
