import re
from typing import TYPE_CHECKING

from harness.errors import HarnessError
from harness.rehearse.steps.step import ALL, Step, Touches

if TYPE_CHECKING:
    from harness.rehearse.context import StepContext


class CronJob(Step):
    name = "cronjob"
    metavar = "NS/NAME|all"
    help = "fire a CronJob, or all of them together; their pods run on through the later steps"

    def __init__(self, argument: str) -> None:
        super().__init__(argument)
        named = re.fullmatch(r"([^/]+)/(?:cronjob/)?([^/]+)", argument, re.IGNORECASE)
        if not named and argument != ALL:
            raise HarnessError("write NS/NAME, such as data/backup, or all")
        self.target = named and (named[1], named[2])

    def _touches(self) -> Touches:
        return Touches(fires=True)

    def play(self, context: "StepContext") -> None:
        from harness.rehearse.effects.cron_jobs import fire

        fire(context, context.get("CronJob", self.target[1], self.target[0]) if self.target else None)
