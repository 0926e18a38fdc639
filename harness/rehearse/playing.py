"""Playing a scenario from an empty cluster: on every placement, and with every alternative of its steps."""

import copy
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from harness.rehearse.control_plane import ControlPlanes
from harness.rehearse.findings import Report
from harness.rehearse.merging import merged, over_placements
from harness.rehearse.plan import RehearsalPlan
from harness.rehearse.reach.reducing import Reach, Reducer
from harness.rehearse.rehearsal import Rehearsal
from harness.rehearse.scenario import Scenario
from harness.rehearse.simulation.ballast import TooNarrow
from harness.terminal import progress

DEFAULT_SEED = 1


class Stage:
    """Plays any number of scenarios, none of which can affect another."""

    def __init__(self, plan: RehearsalPlan, scratch: Path, planes: ControlPlanes) -> None:
        self.kubernetes = ""
        self.history = scratch  # of the last `play`: that of its first failure, or else its first
        self._plan = plan
        self._scratch = scratch
        self._planes = planes
        self._plays = 0
        # A profile may change any rule by which the reach is worked out.
        self._reducer = None if plan.exact or plan.live or plan.profile else Reducer()

    def play(
        self,
        scenario: Scenario,
        notes: Report | None = None,
        *,
        seed: int | None = None,
        placements: int | None = None,
    ) -> Report:
        """The report begins as a copy of `notes`. Neither they nor the scenario are changed."""
        first = next(each for each in (seed, self._plan.seed, DEFAULT_SEED) if each is not None)
        seeds = range(first, first + (placements or self._plan.placements or 1))
        reports, histories = {}, []
        for number, each in enumerate(seeds, 1):
            if len(seeds) > 1:
                progress(f"Placement {number} of {len(seeds)}, with --seed {each}")
            reach = Reach(scenario, each, self._reducer)
            played = self._within(reach, notes or Report(), each)
            reports[each] = reach.made_whole(merged([report for report, _ in played]))
            histories += [(not report.findings, path) for report, path in played]
            if reports[each].unsettled:
                break
        self.history = min(histories, key=lambda pair: pair[0])[1]
        return over_placements(reports)

    def _within(self, reach: Reach, notes: Report, seed: int) -> list[tuple[Report, Path]]:
        while True:
            try:
                return list(self._alternatives(reach, notes, seed))
            except TooNarrow as sign:
                reach.widen(sign)

    def _alternatives(self, reach: Reach, notes: Report, seed: int) -> Iterator[tuple[Report, Path]]:
        """Depth first. A play takes the first alternative wherever it is not told which."""
        due: list[list[int]] = [[]]
        while due:
            choices, report = due.pop(), copy.deepcopy(notes)
            self._plays += 1
            history = self._scratch / f"history-{self._plays}.jsonl"
            rehearsal = self._play_once(reach, report, history, seed, choices)
            yield report, history
            if report.unsettled:  # each of the others might take as long to give up
                return
            for depth in range(len(choices), len(rehearsal.forks)):
                before = [*choices, *[0] * (depth - len(choices))]
                due += [[*before, other] for other in reversed(range(1, rehearsal.forks[depth]))]

    def _play_once(
        self, reach: Reach, report: Report, history: Path, seed: int, choices: list[int]
    ) -> Rehearsal:
        with self._planes.empty_cluster(history, seed) as (connection, kubelets):
            report.kubernetes = self.kubernetes = connection.api.version_text
            rehearsal = Rehearsal(connection, kubelets, report, choices)
            rehearsal.run(reach.scenario(connection).copy())
        return rehearsal


@contextmanager
def open_stage(plan: RehearsalPlan) -> Iterator[Stage]:
    with (
        tempfile.TemporaryDirectory(prefix="kube-harness-") as scratch,
        closing(ControlPlanes(plan)) as planes,
    ):
        yield Stage(plan, Path(scratch), planes)
