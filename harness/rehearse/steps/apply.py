from typing import TYPE_CHECKING

from harness.rehearse.steps.step import Step, Touches

if TYPE_CHECKING:
    from harness.rehearse.context import StepContext


class Apply(Step):
    name = "apply"
    metavar = "PATH"
    help = "create or update these manifests; nothing is pruned, and replicas that are not written stay"

    def __init__(self, argument: str) -> None:
        super().__init__(argument)
        self._paths = [argument]

    def _touches(self) -> Touches:
        return Touches()

    def play(self, context: "StepContext") -> None:
        context._apply()
