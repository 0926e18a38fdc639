"""A simulated pod's containers as a function of time."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from harness.providers.sim.script import KILLED, Script
from harness.providers.sim.status import Container

# No real container is gone the instant that it is told to stop, and the scheduler's preemption counts on it.
_SHORTEST_STOP_SECONDS = 0.25


@dataclass
class Life:
    scripts: Mapping[str, Script]  # by container
    restart_policy: str
    started: float
    told_to_stop: float = math.inf
    killed: float = math.inf

    def stop(self, now: float, grace: float) -> None:
        """A later deletion may shorten the grace period, but never lengthens it."""
        self.told_to_stop = min(self.told_to_stop, now)
        self.killed = min(self.killed, self.told_to_stop + max(grace, _SHORTEST_STOP_SECONDS))

    def containers(self, now: float) -> dict[str, Container]:
        return {name: self._container(script, now) for name, script in self.scripts.items()}

    def next_change(self, now: float) -> float:
        moments = [
            moment
            for script in self.scripts.values()
            for moment in (
                self.started + script.ready_from,
                self.started + script.ready_until,
                self.started + script.lifetime,
                self._stopped(script),
            )
        ]
        return min((moment for moment in moments if moment > now), default=math.inf)

    def _stopped(self, script: Script) -> float:
        return min(self.told_to_stop + max(script.stop_delay, _SHORTEST_STOP_SECONDS), self.killed)

    def _container(self, script: Script, now: float) -> Container:
        exited, stopped = self.started + script.lifetime, self._stopped(script)
        if exited <= min(now, stopped):
            restarts = self.restart_policy == "Always" or (
                self.restart_policy == "OnFailure" and script.exit_code != 0
            )
            if restarts and now < self.told_to_stop:
                return Container(ready=False, crash_looping=True)
            return Container(ready=False, exit_code=script.exit_code)
        if stopped <= now:
            in_time = self.told_to_stop + script.stop_delay <= self.killed
            return Container(ready=False, exit_code=script.stop_code if in_time else KILLED)
        return Container(ready=self.started + script.ready_from <= now < self.started + script.ready_until)
