from harness.rehearse.context import StepContext
from harness.rehearse.steps.step import Step


class Apply(Step):
    name = "apply"
    metavar = "PATH"
    help = "create or update these manifests"

    def __init__(self, argument: str) -> None:
        super().__init__(argument)
        self._paths = [argument]

    def play(self, context: StepContext) -> None:
        context._apply()
