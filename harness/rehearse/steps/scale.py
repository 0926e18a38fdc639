import re
from typing import TYPE_CHECKING

from harness.errors import HarnessError
from harness.rehearse.inputs.manifest import SCALABLE
from harness.rehearse.steps.step import Step, parse_workload

if TYPE_CHECKING:
    from harness.rehearse.context import StepContext


class Scale(Step):
    name = "scale"
    metavar = "NS/KIND/NAME=N"
    help = "set a workload's replicas"

    def __init__(self, argument: str) -> None:
        super().__init__(argument)
        target, _, replicas = argument.partition("=")
        if not re.fullmatch(r"[0-9]{1,9}", replicas):
            raise HarnessError("write NS/KIND/NAME=N, such as shop/Deployment/web=5")
        self.target = parse_workload(target, SCALABLE)
        self._replicas = {self.target: int(replicas)}

    def play(self, context: "StepContext") -> None:
        workload = context.get(self.target.kind, self.target.name, self.target.namespace)
        context.patch(workload, {"spec": {"replicas": self._replicas[self.target]}})
