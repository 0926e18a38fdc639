"""What a step can see and do."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from harness.cluster.drain import Round, evict_in_rounds, is_drainable
from harness.errors import HarnessError
from harness.findings import Finding
from harness.kube import ApiError, Json
from harness.kube.objects import Ref, annotations_of, dig, is_terminating, name_of, uid_of
from harness.kube.pods import is_finished
from harness.rehearse.explain.cordons import comes_back, explain_return
from harness.rehearse.findings import Report
from harness.rehearse.inputs.manifest import Bundle
from harness.rehearse.judge import Judge
from harness.rehearse.simulation.admission import AdmissionRefusal
from harness.rehearse.simulation.ballast import TooNarrow
from harness.rehearse.simulation.bookkeeping import unscalable_pods
from harness.rehearse.simulation.connection import KINDS, Connection
from harness.rehearse.simulation.loading import Loader
from harness.rehearse.simulation.settling import Settler
from harness.rehearse.simulation.survey import is_daemon
from harness.rehearse.simulation.view import order_of
from harness.rehearse.stand_ins.expansion import names
from harness.wording import listed


class OnOtherSide(HarnessError):
    """A step names an object that only the base has, or only the change."""


@dataclass(eq=False, repr=False)
class StepContext:
    """The cluster during one step, on any kubelets. Reading shows a change once the cluster has settled."""

    _connection: Connection
    _settler: Settler
    _loader: Loader
    _judge: Judge
    _report: Report
    _bundle: Bundle

    def __post_init__(self) -> None:
        self._view = self._connection.view

    def all(self, kind: str, namespace: str | None = None) -> list[Json]:
        """The objects of a kind. They are shared, so do not modify them."""
        return (
            self._view.all(kind, namespace) if kind in KINDS else self._connection.api.list(kind, namespace)
        )

    def get(self, kind: str, name: str, namespace: str = "") -> Json:
        """An object that the user named. If it is not there, that is bad input."""
        known = {Ref.of(each): each for each in self.all(kind)}
        if found := known.get(Ref(namespace, kind, name)):
            return found
        if (ref := Ref(namespace, kind, name)) in self._judge.other_side:
            renamed = self._judge.other_side[ref]
            if renamed and (found := self._view.get(renamed)):
                return found
            raise OnOtherSide(f"the change removes {ref}")
        others = listed(sorted(map(str, known)), most=10) or "none"
        raise HarnessError(f"{self._judge.step}: there is no such {kind} at that point; there are: {others}")

    def patch(self, obj: Json, change: Json) -> None:
        """A strategic merge patch. If admission refuses it, that is a finding."""
        try:
            self._connection.patch(obj, change)
        except ApiError as error:
            self._loader.store.refusals[Ref.of(obj)] = AdmissionRefusal.of(obj, error)

    def delete(self, obj: Json) -> None:
        """Delete a pod with no regard for budgets, or a node together with its machine and its pods."""
        if obj["kind"] == "Node":
            self._settler.kubelets.lose(obj)
        elif obj["kind"] == "Pod":
            self._connection.api.delete(obj, missing_ok=True)
            self._await_leaving(obj)
        else:  # no garbage collector runs, so what it owns would stay
            raise ValueError(f"a step can delete pods and nodes, but not {Ref.of(obj)}")

    def drain(self, node: Json) -> None:
        """Cordon the node and evict its pods. Those that can never be evicted are findings."""
        self._connection.patch(node, {"spec": {"unschedulable": True}})
        for pod, error in self._evict([node]):
            self.report(self._judge.blocked(pod, f"It blocks the drain of {name_of(node)}.", str(error)))

    def settle(self, *, judging: str = "") -> None:
        """Run until nothing more happens. `judging="While X is out"` also reports who lacks pods by then."""
        self._settler.settle(last=False)
        if judging:
            self._judge.interim(judging)

    def report(self, finding: Finding) -> None:
        """Fail the rehearsal. The worst finding of each kind for an object is kept."""
        self._judge.find([finding])

    def warn(self, finding: Finding) -> None:
        """Report a finding that does not fail the rehearsal."""
        self._judge.warn(finding)

    def assume(self, sentence: str) -> None:
        """Tell the reader of something that the verdict takes for granted."""
        self._report.assume(sentence)

    def _apply(self) -> None:
        """Load the manifests at the step's `_paths`."""
        self._judge.learn(self._bundle)
        self._loader.load(self._bundle, restoring=False)

    def _idle(self, reason: str) -> None:
        """The step found nothing to act on, so it does not count as tested."""
        step = self._judge.step
        self._omit(f"{step} tested nothing: {reason}.")
        if step in self._report.steps:
            self._report.steps.remove(step)

    def _omit(self, sentence: str) -> None:
        if sentence not in self._report.not_covered:
            self._report.not_covered.append(sentence)

    def _refusal_to_evict(self, pod: Json) -> str:
        """What the Eviction API would answer now, if that is no."""
        try:
            self._connection.api.evict(pod, dry_run=True)
        except ApiError as error:
            return "" if error.status in (404, 409) or self._untestable_budget(pod) else str(error)
        return ""

    def _pods_on(self, nodes: Sequence[Json]) -> list[Json]:
        pods = (pod for node in nodes for pod in self._view.pods_on[name_of(node)].values())
        return sorted((pod for pod in pods if not is_finished(pod)), key=order_of)

    def _to_drain(self, nodes: Sequence[Json]) -> Iterator[Json]:
        """Each in its turn, unless it then holds only ballast."""

        def short_of_quota() -> dict[Ref, int]:
            refusals = self._settler.refusals.items()
            return {ref: each.missing for ref, each in refusals if "exceeded quota" in each.message}

        ballast, short = self._view.ballast, short_of_quota()
        for node in nodes:
            if (
                not ballast
                or name_of(node) not in ballast.loads
                or any(map(is_drainable, self._pods_on([node])))
            ):
                yield node
                if ballast and name_of(node) in ballast.loads and short_of_quota() != short:
                    raise TooNarrow("who gets the rest of a quota depends on the order of evictions")

    def _to_fail(self, nodes: Sequence[Json], place_of: Callable[[Json], str]) -> list[str]:
        """The nodes or zones whose failure can show something that no other's does."""
        view, ballast = self._view, self._view.ballast
        every = list(dict.fromkeys(map(place_of, nodes)))
        if not ballast or ballast.failures is None:
            return every
        needed = set(ballast.failures)
        for node in nodes:
            pods = (pod for pod in self._pods_on([node]) if not is_daemon(pod) or view.budgets_over(pod))
            if name_of(node) not in ballast.loads or any(
                Ref.of(view.workload(pod)) not in ballast.twins for pod in pods
            ):
                needed.add(place_of(node))
        return [place for place in every if place in needed] or every[:1]

    def _evict(
        self, nodes: Sequence[Json], among: Callable[[Json], bool] = bool
    ) -> list[tuple[Json, ApiError]]:
        """Empty these cordoned nodes together. Returns the pods that are refused to the end."""

        self.settle()
        residents = set(map(uid_of, self._pods_on(nodes)))

        def pods() -> list[Json]:
            self.settle()
            here = list(filter(among, self._pods_on(nodes)))
            for pod in filter(is_drainable, here):
                if uid_of(pod) not in residents and comes_back(self._view, pod):
                    self.report(explain_return(self._view, pod))
            return [pod for pod in here if uid_of(pod) in residents or not comes_back(self._view, pod)]

        def go_on(last: Round) -> bool:
            """When a settled cluster refuses every pod that is left, waiting cannot help."""
            gone = [pod for pod, error in last.refused if error.status in (404, 409) or self._excused(pod)]
            for pod in last.evicted:
                self._await_leaving(pod)
            return bool(last.evicted or gone)

        return evict_in_rounds(self._connection.api, self._connection.recorder, pods, go_on)

    def _made_for(self, resource: Ref, kinds: Sequence[str]) -> list[Json]:
        """The workloads that stand in for a custom resource that the user named."""
        makers = {
            ref: each.maker.ref
            for ref, each in self._loader.store.manifests.items()
            if each.maker and ref.kind in kinds
        }
        if made := [ref for ref, maker in makers.items() if names(resource, maker)]:
            return [self.get(ref.kind, ref.name, ref.namespace) for ref in made]
        others = listed(sorted(set(map(str, makers.values()))), most=10) or "none"
        raise HarnessError(
            f"{self._judge.step}: the kind must be one of {', '.join(kinds)}, "
            f"or the resource one that a stand-in rolls; those are: {others}"
        )

    def _rescale(self) -> None:
        """Apply the step's bundle. The mark of an earlier rollout stays, or its loss would start another."""
        for manifest in self._bundle.of("Deployment", "StatefulSet"):
            marks = annotations_of(dig(self._view.get(manifest.ref), "spec", "template") or {"metadata": {}})
            metadata = manifest.spec["template"]["metadata"]
            metadata["annotations"] = marks | metadata.get("annotations", {})
        self._apply()

    def _await_leaving(self, pod: Json) -> None:
        def is_leaving() -> bool:
            return (current := self._view.current(pod)) is None or is_terminating(current)

        self._view.await_that(f"Pod {name_of(pod)} to leave", is_leaving)

    def _untestable_budget(self, pod: Json) -> Ref | None:
        """Its budget, if that cannot be worked out only because its controller is not in the input."""
        view, refs = self._view, self._view.budgets_over(pod)
        budget = view.get(refs[0]) if len(refs) == 1 else None
        return None if not budget or all(map(view.owner, unscalable_pods(view, budget))) else refs[0]

    def _excused(self, pod: Json) -> bool:
        if not (budget := self._untestable_budget(pod)):
            return False
        self._report.skipped[str(budget)] = (
            "the controller of its pods is not in the input, so it is untested"
        )
        self.delete(pod)
        return True
