"""One live play: what it does around the steps, which are the same as ever."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from harness.errors import Inconclusive, SetupFailed
from harness.findings import START
from harness.kube.objects import dig
from harness.rehearse import kinds, nodes
from harness.rehearse.findings import Report
from harness.rehearse.inputs.manifest import Bundle
from harness.rehearse.live.adaptation import blank_encrypted, make_runnable
from harness.rehearse.live.harms import explain_harms
from harness.rehearse.live.kubelets import LiveKubelets
from harness.rehearse.live.machines import Machines
from harness.rehearse.live.secrets import Censor
from harness.rehearse.live.summary import Played, sum_up
from harness.rehearse.live.traffic import Traffic
from harness.rehearse.live.view import LiveView, What
from harness.rehearse.rehearsal import Rehearsal
from harness.rehearse.scenario import Scenario
from harness.rehearse.simulation.connection import Connection
from harness.rehearse.simulation.loading import Loader
from harness.rehearse.steps.step import Step

# With no probe a pod is Ready as it starts, and a kubelet takes a second or two to report a crash.
_STEADY_SECONDS = 2.5
_MOST_SECONDS_TO_STEADY = 30


class _LiveLoader(Loader):
    def load(self, bundle: Bundle, *, restoring: bool) -> None:
        kubelets = self._settler.kubelets
        assert isinstance(kubelets, LiveKubelets)
        self._put_all(bundle.of("ClusterRole", "Role"))
        self._put_all(bundle.of("ClusterRoleBinding", "RoleBinding"))
        kubelets.loading = True
        super().load(bundle, restoring=restoring)
        kubelets.loading = False


class LiveRehearsal(Rehearsal):
    _loader_type = _LiveLoader
    _view: LiveView

    def __init__(
        self,
        connection: Connection,
        kubelets: LiveKubelets,
        report: Report,
        choices: Sequence[int],
        *,
        machines: Machines,
        images: Collection[str],
        traffic: Traffic,
        censor: Censor,
    ) -> None:
        super().__init__(connection, kubelets, report, choices)
        self._machines = machines
        self._images = images
        self._traffic = traffic
        self._censor = censor
        self._played: list[Played] = []
        self._judged = 0  # happenings

    def run(self, scenario: Scenario) -> None:
        if not scenario.script:
            self._traffic.streams.clear()
        try:
            super().run(scenario)
        finally:
            self._traffic.abandon()

    def _validate(self, bundles: Sequence[Bundle], report: Report) -> None:
        for bundle in bundles:
            blank_encrypted(bundle, report)
        super()._validate(bundles, report)
        confined = len(self._connection.api.list("Node")) > len(self._machines.nodes)
        for bundle in bundles:
            make_runnable(bundle, self._images, report, confined=confined)

    def _provide_nodes(self, scenario: Scenario, pools: Sequence[nodes.Pool]) -> None:
        self._report.nodes = nodes.describe(self._machines.nodes)
        if not pools:
            self._report.assume("No nodes were given, so they are made to fit this machine. Use --nodes.")
        for node in (*self._machines.nodes, *self._machines.spares):
            if extended := {
                key: amount for key, amount in node["status"]["allocatable"].items() if "/" in key
            }:
                change = {"status": {"capacity": extended, "allocatable": extended}}
                self._connection.api.patch(node, change, subresource="status")

    def _choose(self, step: Step, bundle: Bundle) -> Step:
        with self._locust():
            self._traffic.start()
        return super()._choose(step, bundle)

    def _play(self, step: Step, bundle: Bundle) -> None:
        now = self._connection.recorder.now()
        if self._played:
            self._played[-1].ended = now
        earlier = self._after.get(str(step))
        self._played.append(played := Played(f"{step}, after {earlier}" if earlier else str(step), now))
        with self._locust():
            super()._play(step, bundle)
        played.whole = not (self._view.unbound or self._settler.refusals)

    def _settle(self) -> None:
        view, now = self._view, self._connection.recorder.now
        self._settler.settle()
        self._traffic.await_recovery()
        deadline = now() + _MOST_SECONDS_TO_STEADY
        while True:
            seen = len(view.happenings)
            last = max(
                (each.at for each in view.happenings if each.what is not What.STOPPING),
                default=-_STEADY_SECONDS,
            )
            while (left := last + _STEADY_SECONDS - now()) > 0:
                self._connection.read(left)
            self._settler.settle()
            if len(view.happenings) == seen or now() > deadline:
                break
        self._judge_harms()

    def _judge_harms(self) -> None:
        fresh, self._judged = self._view.happenings[self._judged :], len(self._view.happenings)
        for finding in explain_harms(self._view, fresh):
            # All workloads start at once here, so one may well end while it waits for another.
            if (
                finding.kind == kinds.CRASHED
                and self._judge.step == START
                and self._came_right(finding.object)
            ):
                self._judge.warn(finding)
            else:
                self._judge.find([finding])

    def _came_right(self, workload: str) -> bool:
        last = [each for each in self._view.happenings if str(each.workload) == workload][-1]
        done = dig(self._view.get(last.workload), "status", "succeeded")
        return not self._report.unsettled and bool(done or last.what is not What.CRASHED)

    def _conclude(self) -> None:
        report, judge = self._report, self._judge
        try:
            with self._locust():
                if not report.unsettled:
                    self._traffic.start()  # a Service that came with the last step must at least answer
                self._traffic.stop()
        except Inconclusive as error:
            report.unsettled = report.unsettled or f"The traffic is inconclusive: {error}."
        self._judge_harms()
        last = judge.step
        for step, finding, harmful in sum_up(self._view, self._played, self._traffic.streams, report):
            judge.step = step.partition(", after ")[0]
            judge.find([finding]) if harmful else judge.warn(finding)
        judge.step = last
        if self._view.cut_at:
            report.assume(
                "A recovery time leaves out the minutes that a control plane waits for a silent node."
            )
        if self._traffic.streams:
            report.assume(
                "Each request of --traffic has a connection of its own, opened half a second early. "
                "Only a --locustfile tests clients that keep theirs alive."
            )
        self._view.random_names.clear()  # real names lead to the timeline
        super()._conclude()

    @contextmanager
    def _locust(self) -> Iterator[None]:
        try:
            yield
        except SetupFailed as error:
            raise Inconclusive(self._censor.text(str(error))) from None
