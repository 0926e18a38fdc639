"""One input, rehearsed with ballast and with --exact."""

from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

from harness.kube.objects import Ref, name_of
from harness.kube.pods import node_of
from harness.rehearse import run
from harness.rehearse.control_plane import ControlPlanes
from harness.rehearse.findings import Report
from harness.rehearse.plan import parse_plan
from harness.rehearse.playing import Stage
from harness.rehearse.reach import reducing
from harness.rehearse.rehearsal import Rehearsal

LISTS = ("findings", "warnings", "existing", "existing_warnings", "fixed")


class Compared(NamedTuple):
    fast: Report
    exact: Report
    misplaced: list[str]  # where the start was relied on, and the real scheduler made another

    @property
    def differences(self):
        fast, exact = outcome(self.fast), outcome(self.exact)
        return [
            *(f"only with ballast: {each}" for each in sorted(fast - exact)),
            *(f"only with --exact: {each}" for each in sorted(exact - fast)),
            *self.misplaced,
        ]

    @property
    def mostly_ballast(self):
        return self.fast.ballast_pods > self.fast.played_pods


def outcome(report):
    listed = ((name, each) for name in LISTS for each in getattr(report, name))
    return {f"{name} {each.kind} {each.object} {sorted(each.figures.items())}" for name, each in listed} | {
        f"{report.verdict} {report.unsettled}",
        f"{report.played_pods + report.ballast_pods} pods of {report.workloads} workloads",
    }


def start_of(view):
    pods = (pod for pods in view.pods_on.values() for pod in pods.values())
    nodes = map(name_of, view.all("Node"))
    return {f"{Ref.of(view.workload(pod))} starts on {node_of(pod)}" for pod in pods} | {
        f"{node} starts with {view.requested_on(node).get('cpu', 0)} CPUs taken" for node in nodes
    }


@contextmanager
def comparer(*options):
    """Gives a function of a rehearsal's arguments. However small the input, its reach is worked out."""
    with closing(ControlPlanes(parse_plan(["unused", *options]))) as planes:

        def rehearse(plan, starts):
            def start(rehearsal, bundle, real=Rehearsal._start):
                real(rehearsal, bundle)
                starts.append((rehearsal._view.ballast, start_of(rehearsal._view)))

            with (
                patch.object(Rehearsal, "_start", start),
                TemporaryDirectory() as scratch,
                patch.object(run, "open_stage", lambda _: nullcontext(Stage(plan, Path(scratch), planes))),
                patch.object(reducing, "FEWEST_PODS", 0),
            ):
                return run.rehearse(plan)

        def compare(words):
            plan = parse_plan([*words, *options])
            ours, real = [], []
            fast, exact = rehearse(plan, ours), rehearse(replace(plan, exact=True), real)
            relied = [start for ballast, start in ours[:1] if ballast and ballast.expected is not None]
            return Compared(fast, exact, sorted(each for start in relied for each in start - real[0][1]))

        yield compare
