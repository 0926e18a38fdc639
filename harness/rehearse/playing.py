"""Playing a scenario from an empty cluster: on every placement, and with every alternative of its steps."""

import copy
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.rehearse.control_plane import start_cluster
from harness.rehearse.findings import Report
from harness.rehearse.merging import merged
from harness.rehearse.plan import RehearsalPlan
from harness.rehearse.rehearsal import Rehearsal
from harness.rehearse.scenario import Scenario


class Stage:
    """Plays any number of scenarios, none of which can affect another."""

    def __init__(self, plan: RehearsalPlan, scratch: Path) -> None:
        self.kubernetes = ""
        self.history = scratch  # of the last `play`: that of its first failure, or else its first
        self._plan = plan
        self._scratch = scratch
        self._plays = 0

    def play(
        self,
        scenario: Scenario,
        notes: Report | None = None,
        *,
        seed: int | None = None,
        placements: int | None = None,
    ) -> Report:
        """The report begins as a copy of `notes`. Neither they nor the scenario are changed."""
        played = list(self._alternatives(scenario, notes or Report()))
        self.history = next((path for report, path in played if report.findings), played[0][1])
        return merged([report for report, _ in played])

    def _alternatives(self, scenario: Scenario, notes: Report) -> Iterator[tuple[Report, Path]]:
        """Depth first. A play takes the first alternative wherever it is not told which."""
        due: list[list[int]] = [[]]
        while due:
            choices, report = due.pop(), copy.deepcopy(notes)
            self._plays += 1
            history = self._scratch / f"history-{self._plays}.jsonl"
            with start_cluster(self._plan, history) as (connection, kubelets):
                report.kubernetes = self.kubernetes = connection.api.version_text
                rehearsal = Rehearsal(connection, kubelets, report, choices)
                rehearsal.run(scenario.copy())
            yield report, history
            for depth in range(len(choices), len(rehearsal.forks)):
                before = [*choices, *[0] * (depth - len(choices))]
                due += [[*before, other] for other in reversed(range(1, rehearsal.forks[depth]))]


@contextmanager
def open_stage(plan: RehearsalPlan) -> Iterator[Stage]:
    with tempfile.TemporaryDirectory(prefix="kube-harness-") as scratch:
        yield Stage(plan, Path(scratch))
