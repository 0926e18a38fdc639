"""A large scenario cut down to what has to be played, and its report made whole again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.findings import Finding
from harness.kube.objects import Ref
from harness.rehearse import nodes, sizes
from harness.rehearse.findings import Report
from harness.rehearse.inputs.manifest import Bundle
from harness.rehearse.reach.choosing import Choice, Chooser, Doubts
from harness.rehearse.reach.fleet import Fleet
from harness.rehearse.reach.placing import place
from harness.rehearse.reach.script import doings_of
from harness.rehearse.reach.vetting import Vetter
from harness.rehearse.scenario import Scenario
from harness.rehearse.simulation.ballast import TooNarrow
from harness.rehearse.simulation.connection import Connection
from harness.rehearse.simulation.prerequisites import UNDEFINED_NAMESPACES
from harness.terminal import progress
from harness.wording import counted

FEWEST_PODS = 200  # to play fewer takes little longer than to work out their reach


class Reducer:
    """One serves a whole run, so that the base, the change and each placement share its work."""

    def __init__(self) -> None:
        self._vetter = Vetter()
        self._start: tuple[Bundle, Sequence[nodes.Pool]] | None = None
        self._placed: dict[int, dict[Ref, list[str]]] = {}  # of that start, by seed

    def cut(
        self, whole: Scenario, seed: int, doubts: Doubts, connection: Connection, notes: Report
    ) -> tuple[Scenario, Choice]:
        """Nothing is written to the cluster. `notes` get what a play would say of the input itself."""
        if not connection.callbacks:
            raise TooNarrow("only the sim provider can say where pods start")
        doings_of(whole.script)  # which may show at once that nothing can be left out
        vetted, pools = self._vetter.vetted(whole, connection, notes), whole.pools
        most = sizes.most_pods(vetted.bundles, vetted.script, sizes.MAX_PODS)
        notes.workloads = len({each.ref for each in most})
        if not (machines := [nodes.node_from(each, notes) for each in vetted.start.of("Node")]):
            if not pools:
                sharers = [self._vetter.vetted(each, connection, Report()) for each in whole.sized_for]
                pools = sizes.pools_to_fit(sharers or [vetted], notes)
            machines = nodes.nodes_of(pools)
        doings = doings_of(vetted.script)
        machines = list(map(nodes.as_registered, machines))
        fleet = Fleet(vetted.start, doings.written, machines, connection.api.version)
        if not (self._start and self._start[0] is whole.start and self._start[1] == pools):
            self._start, self._placed = (whole.start, pools), {}
        if seed not in self._placed:
            self._placed[seed] = {each.ref: on for each, on in place(fleet, seed).items()}
        placed = {each: self._placed[seed][each.ref] for each in fleet.starting}
        choice = Chooser(fleet, doings, {each.ref: n for each, n in most.items()}, placed, doubts).choose()

        def rest(bundle: Bundle) -> Bundle:
            return replace(
                bundle, built_in=[each for each in bundle.built_in if each.ref not in choice.left_out]
            )

        choice.ballast.manifests = [each for each in vetted.start.built_in if each.ref in choice.left_out]
        script = [(step, rest(bundle)) for step, bundle in whole.script]
        cut = Scenario(rest(whole.start), script, pools, ballast=choice.ballast, valid=self._vetter.valid)
        return cut, choice


class Reach:
    """Of one scenario on one placement. It widens whenever a play shows that it was too narrow."""

    def __init__(self, whole: Scenario, seed: int, reducer: Reducer | None) -> None:
        """With no reducer, everything is played."""
        self.whole = whole
        self._seed = seed
        pods = sizes.written_pods(whole, sizes.MAX_PODS if reducer else sizes.MAX_PLAYED)
        self._reducer = reducer if pods >= FEWEST_PODS else None
        self._doubts = Doubts()
        self._cut: tuple[Scenario, Choice] | None = None
        self._notes = Report()
        self._objection = ""

    def scenario(self, connection: Connection) -> Scenario:
        if self._reducer and not self._cut:
            try:
                self._cut = self._reducer.cut(self.whole, self._seed, self._doubts, connection, self._notes)
                progress(f"{counted(self._cut[1].pods, 'pod')} will be ballast")
            except TooNarrow as objection:
                self._play_everything(objection)
        return self._cut[0] if self._cut else self.whole

    def widen(self, sign: TooNarrow) -> None:
        self._cut = None
        if sign.below is None and not sign.misplaced:
            self._play_everything(sign)
        else:
            progress(f"Playing more, since {sign}")
            self._doubts.below = self._doubts.below if sign.below is None else sign.below
            self._doubts.misplaced |= sign.misplaced

    def _play_everything(self, objection: TooNarrow) -> None:
        self._reducer, self._objection = None, f"Nothing could be ballast, since {objection}."
        sizes.written_pods(self.whole, sizes.MAX_PLAYED, self._objection)
        progress(self._objection)

    def made_whole(self, report: Report) -> Report:
        if not self._cut:
            report.covered += [self._objection] * bool(self._objection)
            return report
        choice, notes = self._cut[1], self._notes
        report.findings, report.warnings = (
            list(_with_copies(each, choice)) for each in (report.findings, report.warnings)
        )
        report.workloads = notes.workloads
        if not report.ballast_pods:  # none could start, so no count of pods will tell of them
            report.covered.append("Of workloads that are alike, only one was played. --exact plays them all.")
        report.skipped = notes.skipped | report.skipped
        report.not_covered += [each for each in notes.not_covered if each not in report.not_covered]
        report.assumptions = [
            each for each in report.assumptions if not each.startswith(UNDEFINED_NAMESPACES)
        ]
        for each in notes.assumptions:
            report.assume(each)
        return report


def _with_copies(findings: list[Finding], choice: Choice) -> Iterator[Finding]:
    """What a workload shows is reported for each that it was played for."""
    twins = {str(ref): ref for ref in choice.alike}
    for finding in findings:
        yield finding
        if not (twin := twins.get(finding.object)):
            continue
        option = finding.step.partition(" ")[0]  # another node or zone may be the one that hits the others
        step = next((each for each in choice.forking if each.startswith(f"{option} ")), finding.step)
        for other in choice.alike[twin]:
            name = twin.seen_from(other.namespace)
            cause = f"It is like {name}, which was played for both. {finding.cause}"
            fix = f"As for {name}: {finding.fix}"
            yield replace(
                finding, object=str(other), cause=cause, fix=fix, step=step, patches=(), cause_field=None
            )
