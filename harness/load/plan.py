"""What load to make, checked before anything starts."""

import json
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TypedDict

from harness.errors import HarnessError
from harness.kube import Json
from harness.load.process import CHILD

_MOST = {"rate": 100_000, "users": 500_000, "limit": 7 * 24 * 3600, "patience": 3600}
_MOST_WORKERS = 256
SECONDS_TO_FINISH_A_TASK = 45


class LoadOptions(TypedDict, total=False):
    """What every kind of load accepts. `LoadPlan` says what each means."""

    name: str
    users: int
    max_failures: int | None
    limit: float
    patience: float
    workers: int
    remote_workers: int
    listen: tuple[str, int]


def users_for(rate: float, seconds_a_task: float) -> int:
    """How many users keep up a rate. A rate that makes no sense is left for `LoadPlan` to refuse."""
    return math.ceil(rate * seconds_a_task) if 0 < rate < math.inf else 1


@dataclass(frozen=True)
class LoadPlan:
    locustfile: Path
    _: KW_ONLY
    name: str = "load"  # in the history, by default from the target; loads that run at once must differ
    rate: float  # tasks a second: never more, and a run with far fewer requests is inconclusive
    users: int = 1  # Locust's; by default, enough for the rate
    user_classes: Sequence[str] = ()  # which of the locustfile's to run; all of them if none is named
    host: str | None = None
    settings: Json = field(default_factory=dict)  # the locustfile's `parsed_options.harness_settings`
    max_failures: int | None = None  # more failed requests than this fail the test; unset, any may fail
    workload: str | None = None  # whose pods serve the load, so that a failure can be set beside their ends
    limit: float = 900  # seconds after which the load stops by itself (900)
    patience: float = 30  # seconds without a finished request that count as a hang (30; 60 on the API)
    workers: int = 0  # processes to start here; with none, one process does everything
    remote_workers: int = 0  # processes that somebody else starts
    listen: tuple[str, int] = ("127.0.0.1", 0)  # where the master waits for workers (loopback)

    def __post_init__(self) -> None:
        for option, most in _MOST.items():
            if not 0 < getattr(self, option) <= most:
                self._refuse(f"{option} must be above 0 and at most {most:,}, not {getattr(self, option)}")
        if min(self.workers, self.remote_workers) < 0 or self.all_workers > min(self.users, _MOST_WORKERS):
            self._refuse(f"there can be 0 to {_MOST_WORKERS} workers, and each needs a user")
        if self.remote_workers and not self.listen[1]:
            self._refuse("remote workers need listen=(ADDRESS, PORT)")
        if not self.locustfile.is_file():
            self._refuse(f"the locustfile {self.locustfile} does not exist")
        if "," in str(self.locustfile.absolute()):
            self._refuse(f"Locust cannot load {self.locustfile.absolute()}, because its path has a comma")

    @property
    def all_workers(self) -> int:
        return self.workers + self.remote_workers

    def leader_arguments(self) -> list[str]:
        """For the master, or for the only process."""
        arguments = [
            *self._common_arguments(),
            "--headless",
            "--only-summary",
            f"--users={self.users}",
            f"--spawn-rate={math.ceil(self.rate) + self.all_workers}",
            f"--stop-timeout={SECONDS_TO_FINISH_A_TASK}",
            f"--expect-workers={self.all_workers or 1}",
            f"--harness-rate={self.rate}",
            f"--harness-settings={json.dumps(self.settings)}",
        ]
        if self.host:
            arguments.append(f"--host={self.host}")
        if self.all_workers:
            address, port = self.listen
            arguments += ["--master", f"--master-bind-host={address}", f"--master-bind-port={port}"]
        return [*arguments, *self.user_classes]

    def worker_arguments(self, port: int) -> list[str]:
        address = "127.0.0.1" if self.listen[0] in ("*", "0.0.0.0") else self.listen[0]
        return [*self._common_arguments(), "--worker", f"--master-host={address}", f"--master-port={port}"]

    def _common_arguments(self) -> list[str]:
        files = f"{CHILD / 'harness_reporter.py'},{self.locustfile.absolute()}"
        return ["--locustfile", files, "--loglevel=WARNING"]

    def _refuse(self, problem: str) -> None:
        raise HarnessError(f"load {self.name}: {problem}")
