"""Playing an upgrade: add, cordon, drain, and deal with whatever will not leave as the provider would."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from harness.cluster.drain import is_drainable
from harness.findings import Finding
from harness.kube import ApiError, Json
from harness.kube.nodes import is_unreachable
from harness.kube.objects import Ref, annotations_of, dig, name_of, uid_of
from harness.kube.pods import is_ready, node_of
from harness.model.eviction import is_exempt
from harness.model.node_filters import Filter
from harness.patches import Edit
from harness.providers.sim.nodes import simulated_node
from harness.rehearse import kinds
from harness.rehearse.context import StepContext
from harness.rehearse.effects.upgrade_strategy import (
    REPLACEMENT,
    OnTimeout,
    Strategy,
    batches_of,
    pools_of,
    successor_of,
)
from harness.rehearse.explain.budgets import minimum_of
from harness.rehearse.explain.edits import patch
from harness.rehearse.explain.words import Explanation, template_path
from harness.rehearse.simulation.survey import survey
from harness.terminal import progress
from harness.wording import duration, listed

DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_LONGEST_NAME = 63  # it is a label's value too


class Upgrader:
    def __init__(self, context: StepContext, strategy: Strategy) -> None:
        self._context = context
        self._view = context._view
        self._strategy = strategy
        self._successors: dict[str, Json] = {}  # by the name of the node that each is like
        self._names = set(map(name_of, context.all("Node")))
        self._protected: dict[Ref, str] = {}  # the value of do-not-disrupt, by workload

    def run(self) -> None:
        context, strategy = self._context, self._strategy
        nodes = [node for node in context.all("Node") if not is_unreachable(node)]
        if not nodes:
            context._idle("no node is running")
            return
        context._judge.reviews.append(self._unless_by_design)
        if strategy.checks_first:
            self._read_protections()
        for pool in pools_of(nodes):
            self._successors.clear()
            for number, batch in enumerate(batches_of(strategy, pool)):
                chosen = [node for node in batch.drain if not (strategy.checks_first and self._barred(node))]
                self._add([node for node in batch.add if node in chosen or node not in batch.drain])
                self._cordon(pool if strategy.cordons_pool and not number else chosen)
                self._empty(chosen)
            if strategy.in_place:
                for spare in self._successors.values():
                    self._cordon([spare])
                    self._empty([spare])
        context._judge.reviews.remove(self._unless_by_design)
        context.assume(
            "An upgrade follows its provider's documented rules. A new node always comes, and is "
            "like the old one and in its zone; no cluster autoscaler adds more."
        )

    def _unless_by_design(self, finding: Finding) -> Finding | None:
        """While the upgrade runs. What is still wrong afterwards is judged as usual."""
        view = self._view
        pending = [pod for pod in view.unbound.values() if str(self._ref(pod)) == finding.object]
        if finding.kind == kinds.UNSCHEDULABLE and pending:
            found = survey(view, pending[0])
            filters = {failure.filter for failure in found.failures.values()}
            alone = dig(view.workload(pending[0]), "spec", "replicas") == 1
            expected = alone and Filter.VOLUME in filters and not found.insufficient
        else:  # Karpenter does not wait for a pod that tolerates its cordon
            expected = self._strategy.checks_first and "returns" in finding.figures
        if not expected:
            return finding
        self._context.warn(finding)
        return None

    def _add(self, models: Sequence[Json]) -> None:
        for model in models:
            name = name_of(model)
            while name in self._names:
                name = name[len(REPLACEMENT) - _LONGEST_NAME :].lstrip("-.") + REPLACEMENT
            self._names.add(name)
            labels, taints = successor_of(model, name)
            node = simulated_node(name, model["status"]["allocatable"], labels=labels, taints=taints)
            self._context._settler.kubelets.add(node)
            self._successors[name_of(model)] = node
        if models:
            self._context.settle()

    def _cordon(self, nodes: Sequence[Json]) -> None:
        for node in nodes:
            self._context._connection.patch(node, {"spec": {"unschedulable": True}})

    def _uncordon(self, node: Json) -> None:
        """`node` is as it was before the upgrade."""
        self._context.patch(node, {"spec": {"unschedulable": bool(dig(node, "spec", "unschedulable"))}})

    def _empty(self, nodes: Sequence[Json]) -> None:
        """Each node goes on as soon as it is empty, which may be what another's pods are waiting for."""
        context = self._context
        self._warn_of_long_grace(nodes)
        while nodes:
            names = listed(map(name_of, nodes))
            progress(f"  upgrading {names}")
            refused = self._evict(nodes)
            blocked = {node_of(pod) for pod, _ in refused}
            done = [node for node in nodes if name_of(node) not in blocked]
            if not done and self._strategy.on_timeout is OnTimeout.FORCE:
                self._force(refused)
                continue
            if not done:
                for pod, error in refused:
                    self._give_up(pod, str(error))
            out = f"While {names} {'is' if len(nodes) == 1 else 'are'} out"
            context.settle(judging=out)
            for node in done or nodes:
                (self._finish if done else self._uncordon)(node)
            context.settle()
            nodes = [node for node in nodes if done and node not in done]

    def _evict(self, nodes: Sequence[Json]) -> list[tuple[Json, ApiError]]:
        first = self._strategy.critical_last and self._context._evict(nodes, lambda pod: not is_exempt(pod))
        return first or self._context._evict(nodes)

    def _finish(self, node: Json) -> None:
        if self._strategy.in_place and node not in self._successors.values():
            self._uncordon(node)
            return
        self._context.delete(self._view.node(name_of(node)) or node)
        if not self._strategy.in_place and name_of(node) not in self._successors:
            self._add([node])

    def _give_up(self, pod: Json, evidence: str = "") -> None:
        self._context.report(self._blocked(pod, evidence))
        self._context.assume("A node that blocks an upgrade is passed over, to show what blocks the others.")

    def _blocked(self, pod: Json, evidence: str) -> Finding:
        provider, limit = self._strategy.provider, duration(self._strategy.timeout or 0)
        outcome = {
            OnTimeout.FORCE: f"{provider} waits {limit} for {node_of(pod)} to drain, then deletes its pods.",
            OnTimeout.FAIL: f"{provider} waits {limit} for {node_of(pod)} to drain, then the upgrade fails.",
            OnTimeout.STALL: f"The upgrade stalls: {provider} waits for ever to drain {node_of(pod)}.",
        }
        return self._context._judge.blocked(pod, outcome[self._strategy.on_timeout], evidence)

    def _force(self, refused: Sequence[tuple[Json, ApiError]]) -> None:
        view = self._view
        taken: defaultdict[Ref, int] = defaultdict(int)
        for pod, _ in refused:
            for budget in view.budgets_over(pod):
                taken[budget] += uid_of(pod) in view.healthy[budget]
        for pod, error in refused:
            why, broken = self._blocked(pod, str(error)), False
            for budget in view.budgets_over(pod):
                minimum, left = minimum_of(view.get(budget) or {}), len(view.healthy[budget]) - taken[budget]
                if taken[budget] and left < minimum:
                    cause = f"Healthy pods fall to {left}, below the minimum of {minimum}. {why.cause}"
                    breach = replace(why, kind=kinds.BUDGET_BROKEN, object=str(budget), cause=cause)
                    self._context.report(replace(breach, figures={"pods": minimum - left}))
                    broken = True
            if not broken:
                self._context.report(why)
        for pod, _ in refused:
            self._context.delete(pod)

    def _warn_of_long_grace(self, nodes: Sequence[Json]) -> None:
        strategy = self._strategy
        if strategy.on_timeout is OnTimeout.STALL or not strategy.timeout:
            return
        for pod in filter(is_drainable, self._context._pods_on(nodes)):
            if (grace := pod["spec"]["terminationGracePeriodSeconds"]) > strategy.timeout:
                end = "is killed" if strategy.on_timeout is OnTimeout.FORCE else "fails the upgrade"
                why = Explanation(
                    f"Its grace period is {duration(grace)}, and {strategy.provider} gives a node "
                    f"{duration(strategy.timeout)} to drain. A pod that takes longer to stop {end}.",
                    f"lower terminationGracePeriodSeconds below {strategy.timeout}, or raise that limit",
                )
                self._context.warn(why.finding(kinds.GRACE_TOO_LONG, self._ref(pod), seconds=grace))

    def _ref(self, pod: Json) -> Ref:
        return Ref.of(self._view.workload(pod))

    def _read_protections(self) -> None:
        """The view leaves out such annotations."""
        for pod in self._context._connection.api.list("Pod"):
            if (value := annotations_of(pod).get(DO_NOT_DISRUPT, "")) == "true" or value[:1].isdecimal():
                self._protected[self._ref(pod)] = value

    def _barred(self, node: Json) -> bool:
        """Whether the node is never chosen. A deadline lets it be chosen whatever its pods say."""
        context, view = self._context, self._view
        written = context._judge.written.get(Ref.of(node))
        if written and annotations_of(written.body).get(DO_NOT_DISRUPT) == "true":
            context._omit(f"{name_of(node)} has {DO_NOT_DISRUPT}, so its upgrade is untested.")
            return True
        pods = context._pods_on([node])
        barred = [self._protects(pod) for pod in pods if self._ref(pod) in self._protected]
        if self._strategy.on_timeout is OnTimeout.FORCE:
            return False
        for pod in filter(is_drainable, pods):
            if view.budgets_over(pod) and is_ready(pod) and (evidence := context._refusal_to_evict(pod)):
                self._give_up(pod, evidence)
                barred.append(True)
        return any(barred)

    def _protects(self, pod: Json) -> bool:
        """Only a protection that never ends is a finding."""
        context, strategy, ref = self._context, self._strategy, self._ref(pod)
        value, node = self._protected[ref], node_of(pod)
        forced = strategy.on_timeout is OnTimeout.FORCE
        if value != "true":
            outcome = f"{node} is not upgraded until that time is up"
        elif forced:
            outcome = f"it holds {node} for {duration(strategy.timeout or 0)}, and is then deleted"
        elif ref.kind == "Job":
            outcome = f"{node} is not upgraded until the Job ends"
            context._omit(f"{node} waits for a Job that has {DO_NOT_DISRUPT}, so its upgrade is untested.")
        else:
            outcome = f"{strategy.provider} never upgrades {node}"
        removal = Edit(str(ref), (*template_path(ref.kind), "metadata", "annotations", DO_NOT_DISRUPT), None)
        finding = Explanation(
            f"Its pods have {DO_NOT_DISRUPT}: {value}, so {outcome}.",
            "remove the annotation and rely on a PodDisruptionBudget, or give the NodePool a "
            "terminationGracePeriod",
            patches=(patch(f"remove {DO_NOT_DISRUPT}", removal),),
        ).finding(kinds.DRAIN_BLOCKED, ref, pods=1)
        lasting = value == "true" and not forced
        (context.report if lasting and ref.kind != "Job" else context.warn)(finding)
        return lasting
