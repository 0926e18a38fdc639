from typing import TYPE_CHECKING

from harness.kube.objects import Ref, dig
from harness.rehearse.inputs.manifest import ROLLING
from harness.rehearse.steps.step import ALL, Step, Sweep, Touches, parse_workload

if TYPE_CHECKING:
    from harness.rehearse.context import StepContext

_ROLLED = "kube-harness.test/rollout"


class Rollout(Step):
    name = "rollout"
    metavar = "NS/KIND/NAME|all"
    help = "restart a workload's pods, as a new version would"

    def __init__(self, argument: str) -> None:
        super().__init__(argument)
        self.target = None if argument == ALL else parse_workload(argument, ROLLING)

    def _touches(self) -> Touches:
        return Touches([self.target]) if self.target else Touches(sweep=Sweep.ROLLOUT)

    def play(self, context: "StepContext") -> None:
        if self.target and self.target.kind not in ROLLING:
            workloads = context._made_for(self.target, ROLLING)
        elif self.target:
            workloads = [context.get(self.target.kind, self.target.name, self.target.namespace)]
        else:
            workloads = sorted((each for kind in ROLLING for each in context.all(kind)), key=Ref.of)
        for workload in workloads:
            spec = workload["spec"]
            if spec.get("paused") or dig(spec, "updateStrategy", "type") == "OnDelete":
                context.assume(
                    f"{Ref.of(workload)} is paused or updates OnDelete, so {self} replaces no pod of it."
                )
            # A tally, since the generation counts nudges too, and the template's hash orders waiting pods.
            tally = dig(spec, "template", "metadata", "annotations", _ROLLED) or ""
            mark = {"annotations": {_ROLLED: f"{tally}I"}}
            context.patch(workload, {"spec": {"template": {"metadata": mark}}})
