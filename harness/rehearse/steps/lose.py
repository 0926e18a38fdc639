from harness.rehearse.context import StepContext
from harness.rehearse.steps.step import Step


class Lose(Step):
    name = "lose"
    metavar = "NODE"
    help = "remove a node without warning"

    def play(self, context: StepContext) -> None:
        context.delete(context.get("Node", self.argument))
        context.assume(
            "A lost node's object is deleted, as a cloud does; until then its pods are not replaced."
        )
