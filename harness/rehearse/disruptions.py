"""Draining and losing nodes."""

from dataclasses import replace

from harness.cluster.drain import evict, is_drainable
from harness.errors import HarnessError
from harness.findings import Finding
from harness.kube import ApiError, Json
from harness.kube.objects import dig, is_terminating, name_of
from harness.kube.pods import is_finished
from harness.rehearse import kinds
from harness.rehearse.explain.budgets import explain_block
from harness.rehearse.explain.pending import survey
from harness.rehearse.explain.refusals import explain_refusal
from harness.rehearse.findings import Ref, Report
from harness.rehearse.judge import Judge, block_figures
from harness.rehearse.simulation.bookkeeping import unscalable_pods
from harness.rehearse.simulation.connection import Connection
from harness.rehearse.simulation.settling import Settler
from harness.rehearse.simulation.store import Store
from harness.rehearse.wording import listed
from harness.terminal import progress


class Disruptions:
    def __init__(
        self, connection: Connection, settler: Settler, store: Store, judge: Judge, report: Report
    ) -> None:
        self._connection = connection
        self._view = connection.view
        self._settler = settler
        self._store = store
        self._judge = judge
        self._report = report

    def lose(self, name: str) -> None:
        """The end of a lost machine: its Node is deleted, and its pods after it."""
        node = self._node(name)
        self._connection.api.delete(node)
        self._connection.until(f"Node {name} to go", lambda: not self._view.current(node))
        self._settler.kubelets.stop(list(self._view.pods_on[name].values()))
        self._report.assume(
            "A lost node's object is deleted, as a cloud does; until then its pods are not replaced."
        )

    def upgrade(self) -> None:
        nodes = sorted(map(name_of, self._view.all("Node")), key=lambda name: (len(name), name))
        for name in nodes:
            progress(f"  draining {name}")
            was_cordoned = bool(dig(self._node(name), "spec", "unschedulable"))
            self.drain(name)
            self._judge_absence(name)
            self._cordon(name, was_cordoned)
            self._settler.settle(last=False)

    def drain(self, name: str) -> None:
        """Evict in rounds. When a settled cluster refuses every pod that is left, waiting cannot help."""
        self._cordon(name, True)
        while True:
            self._settler.settle(last=False)
            pods = [pod for pod in self._view.pods_on[name].values() if _must_leave(pod)]
            answers = [(pod, self._evict(pod)) for pod in sorted(pods, key=name_of)]
            if all(refusal for _, refusal in answers):
                break
        for pod, refusal in answers:
            self._judge.find([self._blocked(pod, name, str(refusal))])

    def _node(self, name: str) -> Json:
        if node := self._view.node(name):
            return node
        known = listed(sorted(map(name_of, self._view.all("Node"))), most=10) or "none"
        raise HarnessError(f"{self._judge.step}: there is no such node; the nodes are {known}")

    def _cordon(self, name: str, cordoned: bool) -> None:
        self._connection.patch(self._node(name), {"spec": {"unschedulable": cordoned}})

    def _evict(self, pod: Json) -> str | None:
        """The Eviction API's refusal, if it refuses."""
        refusal = None
        try:
            evict(self._connection.api, self._connection.recorder, pod)
        except ApiError as error:
            refusal = None if error.status in (404, 409) else str(error)
        if refusal and (budget := self._budget_of_an_absent_controller(pod)):
            self._report.skipped[str(budget)] = (
                "the controller of its pods is not in the input, so it is untested"
            )
            self._connection.api.delete(pod, missing_ok=True)
            refusal = None
        if not refusal:
            self._view.await_that(f"Pod {name_of(pod)} to be evicted", lambda: self._is_leaving(pod))
        return refusal

    def _is_leaving(self, pod: Json) -> bool:
        current = self._view.current(pod)
        return current is None or is_terminating(current)

    def _budget_of_an_absent_controller(self, pod: Json) -> Ref | None:
        view, refs = self._view, self._view.budgets_over(pod)
        budget = view.get(refs[0]) if len(refs) == 1 else None
        return (
            refs[0]
            if budget and any(not view.owner(each) for each in unscalable_pods(view, budget))
            else None
        )

    def _blocked(self, pod: Json, node: str, refusal: str) -> Finding:
        ref = Ref.of(self._view.workload(pod))
        refused = self._settler.refusals.get(ref)
        hindrance = explain_refusal(self._view, refused, refused.missing) if refused else None
        explanation = explain_block(self._view, pod, self._store.autoscaled, hindrance)
        return explanation._replace(evidence=refusal).finding(
            kinds.DRAIN_BLOCKED, ref, f"It blocks the drain of {node}.", **block_figures(self._view, pod)
        )

    def _judge_absence(self, node: str) -> None:
        """Lack of room or an outage is a finding. A pod that only waits for its own place is a warning."""
        view = self._view
        for finding in self._judge.shortages():
            mine = [pod for pod in view.unbound.values() if str(Ref.of(view.workload(pod))) == finding.object]
            during = replace(
                finding, cause=f"While {node} is out, {finding.cause[0].lower()}{finding.cause[1:]}"
            )
            if finding.kind == kinds.UNSCHEDULABLE and mine and self._is_only_waiting(mine[0]):
                self._judge.warn(during)
            else:
                self._judge.find([during])

    def _is_only_waiting(self, pod: Json) -> bool:
        others_serve = (owner := self._view.owner(pod)) and any(
            dig(each, "status", "phase") == "Running" for each in self._view.children(owner)
        )
        return bool(others_serve) and not survey(self._view, pod).insufficient


def _must_leave(pod: Json) -> bool:
    return is_drainable(pod) and not (is_terminating(pod) or is_finished(pod))
