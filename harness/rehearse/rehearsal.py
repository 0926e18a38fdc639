"""One rehearsal on a running control plane: load the starting state, play each step, judge each."""

import copy
import json
from collections.abc import Container, Sequence
from dataclasses import replace

from harness import hooks
from harness.errors import Inconclusive
from harness.findings import START, Finding
from harness.rehearse import nodes
from harness.rehearse.context import OnOtherSide, StepContext
from harness.rehearse.findings import Report
from harness.rehearse.inputs import adaptation, newer, validation
from harness.rehearse.inputs.manifest import Bundle
from harness.rehearse.judge import Judge
from harness.rehearse.scenario import Scenario
from harness.rehearse.simulation import prerequisites
from harness.rehearse.simulation.barriers import Barriers
from harness.rehearse.simulation.callbacks import Callbacks
from harness.rehearse.simulation.chance import masked
from harness.rehearse.simulation.connection import Connection
from harness.rehearse.simulation.kubelets import Kubelets
from harness.rehearse.simulation.loading import Loader
from harness.rehearse.simulation.settling import Settler
from harness.rehearse.sizes import most_pods, pools_to_fit
from harness.rehearse.stand_ins.naming import name_resources
from harness.rehearse.steps.step import Step
from harness.terminal import progress


class Rehearsal:
    _loader_type = Loader

    def __init__(
        self, connection: Connection, kubelets: Kubelets, report: Report, choices: Sequence[int] = ()
    ) -> None:
        """`choices` says which alternative to take at each step that has some. Past them, it is the first."""
        self.forks: list[int] = []  # how many alternatives each such step had
        self._choices = choices
        self._taken: list[str] = []
        self._after: dict[str, str] = {}  # the alternatives taken before a step
        self._valid: Container[str] = ()
        self._connection = connection
        self._view = connection.view
        self._report = report
        barriers = Barriers(connection)
        self._settler = Settler(connection, barriers, kubelets)
        self._loader = self._loader_type(connection, barriers, self._settler, report)
        self._judge = Judge(connection, self._settler, self._loader.store, report)

    def run(self, scenario: Scenario) -> None:
        script, pools = scenario.script, scenario.pools
        bundles, self._valid = scenario.bundles, scenario.valid
        taints = [taint for pool in pools for taint in pool.taints]
        newer.convert(bundles, taints, self._connection.api.version[1], self._report)
        self._prepare(bundles)
        bundles_as_read = [replace(bundle, built_in=list(bundle.built_in)) for bundle in bundles]
        self._report.workloads = len({manifest.ref for manifest in most_pods(bundles, script)})
        try:
            progress("Loading the starting state")
            with self._connection.recorder.step(START):
                self._view.ballast = scenario.ballast
                self._provide_nodes(scenario, pools)
                self._start(scenario.start)
            for written, bundle in script:
                step = self._choose(written, bundle)
                progress(f"Playing {step}")
                with self._connection.recorder.step(str(step)):
                    self._play(step, bundle)
        except hooks.PluginCrashed as error:
            self._report.unsettled = f"The {error}."
        except Inconclusive as error:
            self._report.unsettled = f"The cluster did not settle after {self._judge.step}: {error}."
        self._conclude()
        for findings in (self._report.findings, self._report.warnings):
            findings[:] = map(self._repeatable, map(self._naming_alternatives, findings))
        name_resources(self._report, bundles_as_read)
        if self._report.unsettled:
            self._report.unsettled = masked(self._report.unsettled, self._view.random_names)
        if not self._connection.callbacks:
            self._report.assume(
                "Only the sim provider takes a seed, so another run may place pods differently."
            )

    def _start(self, bundle: Bundle) -> None:
        callbacks = self._connection.callbacks or Callbacks()
        if ballast := self._view.ballast:
            callbacks.starts = copy.deepcopy(ballast.starts)
            self._judge.learn(Bundle(ballast.manifests))
        self._judge.learn(bundle)
        self._loader.load(bundle, restoring=True)
        self._settle()
        callbacks.starts = {}
        if ballast:
            ballast.check_start(self._view.pods_on)
            admitted = ballast.replicas.keys() - self._settler.refusals.keys()
            self._report.ballast_pods = sum(ballast.replicas[ref] for ref in admitted)
        self._report.played_pods = len(self._view.all("Pod"))
        self._judge.end()

    def _settle(self) -> None:
        self._settler.settle()

    def _conclude(self) -> None:
        if self._report.unsettled:
            self._judge.cut_short()
        self._judge.conclude(settled=not self._report.unsettled)

    def _choose(self, step: Step, bundle: Bundle) -> Step:
        earlier = " and ".join(self._taken)
        with hooks.blame(hooks.plugin_of(step), f"in the step {step}"):
            alternatives = step._alternatives(self._context(bundle))
        if alternatives:
            depth = len(self.forks)
            step = alternatives[self._choices[depth] if depth < len(self._choices) else 0]
            self.forks.append(len(alternatives))
            self._taken.append(str(step))
        self._after.setdefault(str(step), earlier)
        return step

    def _naming_alternatives(self, finding: Finding) -> Finding:
        earlier = self._after.get(finding.step)
        return finding.during(f"After {earlier}") if earlier else finding

    def _repeatable(self, finding: Finding) -> Finding:
        names = self._view.random_names - {ref.name for ref in self._loader.store.manifests}
        cause, fix, evidence = (
            masked(text, names) for text in (finding.cause, finding.fix, finding.evidence)
        )
        return replace(finding, cause=cause, fix=fix, evidence=evidence)

    def _prepare(self, bundles: Sequence[Bundle]) -> None:
        """Bad input in any step is refused before the first is played."""
        self._validate(bundles, self._report)
        prerequisites.create_prerequisites(self._connection, bundles, self._report)

    def _validate(self, bundles: Sequence[Bundle], report: Report) -> None:
        connection = self._connection
        prerequisites.create_namespaces(connection, bundles, report)
        for bundle in bundles:
            for manifest in bundle.built_in:
                adaptation.make_presentable(manifest, live=report.live)
            due = [each for each in bundle.built_in if json.dumps(each.body) not in self._valid]
            usable = connection.each(lambda each: validation.validate(connection.api, each, report), due)
            bundle.unplayed += [each for each, kept in zip(due, usable, strict=True) if not kept]
            bundle.without(bundle.unplayed)
            adaptation.adapt(bundle, report)

    def _provide_nodes(self, scenario: Scenario, pools: Sequence[nodes.Pool]) -> None:
        if running := self._view.all("Node"):
            self._report.nodes = nodes.describe(running)
            return
        if written := scenario.start.of("Node"):
            self._report.nodes = (
                f"{nodes.describe([nodes.node_from(each, self._report) for each in written])} from the input"
            )
            if pools:
                self._report.assume("--nodes is not used, since the input has Node objects.")
            return
        if not pools:
            sharers = [each.copy() for each in scenario.sized_for]
            if bundles := [bundle for each in sharers for bundle in each.bundles]:
                newer.convert(bundles, [], self._connection.api.version[1], Report())
                self._validate(bundles, Report())
            pools = pools_to_fit(sharers or [scenario], self._report)
        made = nodes.nodes_of(pools)
        self._report.nodes = nodes.describe(made)
        self._loader.add_nodes(made)

    def _context(self, bundle: Bundle) -> StepContext:
        return StepContext(self._connection, self._settler, self._loader, self._judge, self._report, bundle)

    def _play(self, step: Step, bundle: Bundle) -> None:
        context = self._context(bundle)
        self._judge.begin(str(step))
        with hooks.blame(hooks.plugin_of(step), f"in the step {step}"):
            try:
                step.play(context)
            except OnOtherSide as absence:
                context._idle(str(absence))
        self._settle()
        self._judge.end()
