from typing import TYPE_CHECKING

from harness.rehearse.effects.upgrade_strategy import STRATEGIES, parse_strategy
from harness.rehearse.steps.step import Step

if TYPE_CHECKING:
    from harness.rehearse.context import StepContext


class Upgrade(Step):
    name = "upgrade"
    metavar = "PROVIDER[,SETTING=VALUE]"
    help = f"upgrade every node as {', '.join(STRATEGIES)} does, such as gke,max-surge=0,max-unavailable=2"

    def __init__(self, argument: str) -> None:
        super().__init__(argument)
        self.strategy = parse_strategy(argument)

    def play(self, context: "StepContext") -> None:
        from harness.rehearse.effects.upgrading import Upgrader

        Upgrader(context, self.strategy).run()
