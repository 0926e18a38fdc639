"""One rehearsal on a running control plane: load the starting state, play each step, judge each."""

from collections.abc import Sequence
from typing import Any

from harness import hooks
from harness.errors import Inconclusive
from harness.findings import START
from harness.kube.objects import Ref
from harness.rehearse import nodes
from harness.rehearse.context import StepContext
from harness.rehearse.findings import Report
from harness.rehearse.inputs import adaptation, newer, validation
from harness.rehearse.inputs.manifest import WORKLOADS, Bundle, Manifest
from harness.rehearse.judge import Judge
from harness.rehearse.node_sizing import fitting_pools
from harness.rehearse.simulation import prerequisites
from harness.rehearse.simulation.barriers import Barriers
from harness.rehearse.simulation.connection import Connection
from harness.rehearse.simulation.kubelets import Kubelets
from harness.rehearse.simulation.loading import Loader
from harness.rehearse.simulation.settling import MAX_PODS, Settler
from harness.rehearse.steps.step import Step
from harness.terminal import progress

Script = Sequence[tuple[Step, Bundle]]  # each with the manifests at its paths


class Rehearsal:
    def __init__(self, connection: Connection, kubelets: Kubelets, report: Report) -> None:
        self._connection = connection
        self._view = connection.view
        self._report = report
        barriers = Barriers(connection)
        self._settler = Settler(connection, barriers, kubelets)
        self._loader = Loader(connection, barriers, self._settler, report)
        self._judge = Judge(connection, self._settler, self._loader.store, report)

    def run(self, start: Bundle, script: Script, pools: Sequence[nodes.Pool]) -> None:
        bundles = [start, *(bundle for _, bundle in script)]
        taints = [taint for pool in pools for taint in pool.taints]
        newer.convert(bundles, taints, self._connection.api.version[1], self._report)
        self._prepare(bundles)
        sizes = _most_pods(bundles, script)
        self._report.workloads = len({manifest.ref for manifest in sizes})
        try:
            progress("Loading the starting state")
            with self._connection.recorder.step(START):
                self._provide_nodes(bundles, pools, sizes)
                self._judge.learn(start)
                self._loader.load(start, restoring=True)
                self._settler.settle()
                self._judge.end()
            for step, bundle in script:
                progress(f"Playing {step}")
                with self._connection.recorder.step(str(step)):
                    self._play(step, bundle)
        except hooks.PluginCrashed as error:
            self._report.unsettled = f"The {error}."
        except Inconclusive as error:
            self._report.unsettled = f"The cluster did not settle after {self._judge.step}: {error}."
        self._judge.conclude(settled=not self._report.unsettled)

    def _prepare(self, bundles: Sequence[Bundle]) -> None:
        """Bad input in any step is refused before the first is played."""
        connection, report = self._connection, self._report
        prerequisites.create_namespaces(connection, bundles, report)
        for bundle in bundles:
            for manifest in bundle.built_in:
                adaptation.make_presentable(manifest)
            usable = connection.each(
                lambda each: validation.validate(connection.api, each, report), bundle.built_in
            )
            bundle.unplayed += [each for each, kept in zip(bundle.built_in, usable, strict=True) if not kept]
            bundle.without(bundle.unplayed)
            adaptation.adapt(bundle, report)
        prerequisites.create_prerequisites(connection, bundles, report)

    def _provide_nodes(
        self, bundles: Sequence[Bundle], pools: Sequence[nodes.Pool], sizes: dict[Manifest, int]
    ) -> None:
        if running := self._view.all("Node"):
            self._report.nodes = nodes.describe(running)
            return
        if written := bundles[0].of("Node"):
            self._report.nodes = (
                f"{nodes.describe([nodes.node_from(each, self._report) for each in written])} from the input"
            )
            if pools:
                self._report.assume("--nodes is not used, since the input has Node objects.")
            return
        limit_ranges = [manifest.body for bundle in bundles for manifest in bundle.of("LimitRange")]
        workloads = [(manifest.body, size) for manifest, size in sizes.items()]
        made = nodes.nodes_of(pools or fitting_pools(workloads, limit_ranges))
        self._report.nodes = nodes.describe(made)
        if not pools:
            self._report.assume(
                "No nodes were given, so they are made to fit and capacity is never short. Use --nodes."
            )
        self._loader.add_nodes(made)

    def _play(self, step: Step, bundle: Bundle) -> None:
        context = StepContext(
            self._connection, self._settler, self._loader, self._judge, self._report, bundle
        )
        self._judge.begin(str(step))
        with hooks.blame(hooks.plugin_of(step), f"in the step {step}"):
            step.play(context)
        self._settler.settle()
        self._judge.end()


def _most_pods(bundles: Sequence[Bundle], script: Script) -> dict[Manifest, int]:
    """Each version of each workload that a user wrote, with the most pods that it may come to have."""
    workloads = [manifest for bundle in bundles for manifest in bundle.of(*WORKLOADS)]
    known = {manifest.ref for manifest in workloads}
    written = [manifest for manifest in workloads if manifest.owner_ref not in known]
    counts: list[tuple[Ref, Any]] = [
        (each.ref, each.spec.get("replicas", each.spec.get("parallelism", 1))) for each in written
    ]
    counts += [(ref, count) for step, _ in script for ref, count in step._replicas.items() if ref in known]
    for bundle in bundles:
        counts += [
            (ref, floor) for ref, (floor, _) in adaptation.autoscaler_bounds(bundle).items() if ref in known
        ]
    most = dict(sorted(counts, key=lambda pair: pair[1]))
    if sum(most.values()) > MAX_PODS:
        largest = max(written, key=lambda manifest: most[manifest.ref])
        raise largest.document.error(
            f"a rehearsal can hold {MAX_PODS:,} pods, and this asks for {sum(most.values()):,}; "
            f"{largest.ref} has the most"
        )
    return {manifest: most[manifest.ref] for manifest in written}
