import re
from typing import TYPE_CHECKING

from harness.errors import HarnessError
from harness.kube.objects import Ref
from harness.rehearse.inputs.manifest import SCALABLE
from harness.rehearse.steps.step import ALL, Step, Sweep, Touches, parse_workload

if TYPE_CHECKING:
    from harness.rehearse.context import StepContext

_MAX = "max"


class Scale(Step):
    name = "scale"
    metavar = "NS/KIND/NAME=N|all=max"
    help = "set a workload's replicas; `max` is its autoscaler's maximum"

    def __init__(self, argument: str) -> None:
        super().__init__(argument)
        target, _, replicas = argument.partition("=")
        if replicas != _MAX and (target == ALL or not re.fullmatch(r"[0-9]{1,9}", replicas)):
            raise HarnessError("write NS/KIND/NAME=N, such as shop/Deployment/web=5, or all=max")
        self.target = None if target == ALL else parse_workload(target, SCALABLE)
        if self.target and replicas != _MAX:
            self._replicas = {self.target: int(replicas)}

    def _reaches_maximum(self, workload: Ref) -> bool:
        may_be_made = self.target and self.target.kind not in SCALABLE
        return not self._replicas and bool(may_be_made or self.target in (None, workload))

    def _touches(self) -> Touches:
        return Touches([self.target]) if self.target else Touches(sweep=Sweep.SCALE)

    def play(self, context: "StepContext") -> None:
        if not self.target:
            self._scale_all(context)
            return
        if self.target.kind in SCALABLE:
            workload = context.get(self.target.kind, self.target.name, self.target.namespace)
        elif self._replicas:  # its stand-in has said what is made of it at that size
            context._rescale()
            return
        else:
            workload = context._made_for(self.target, SCALABLE)[0]
        bounds = context._loader.store.autoscaled.get(Ref.of(workload))
        if self._replicas:
            context.patch(workload, {"spec": {"replicas": self._replicas[self.target]}})
        elif bounds:
            context.patch(workload, {"spec": {"replicas": bounds[1]}})
        else:
            raise HarnessError(f"{self}: it has no autoscaler at that point, so give a number")

    def _scale_all(self, context: "StepContext") -> None:
        autoscaled, scaled = context._loader.store.autoscaled, False
        for ref, (_, maximum) in sorted(autoscaled.items()):
            if ref.kind in SCALABLE and (workload := context._view.get(ref)):
                context.patch(workload, {"spec": {"replicas": maximum}})
                scaled = True
            else:
                context._omit(f"{self} left out {ref}, which has an autoscaler but is not played.")
        if not scaled:
            context._idle("no workload has an autoscaler")
