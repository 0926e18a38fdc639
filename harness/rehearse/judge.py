"""Findings from a settled cluster: how it stands now, and what happened on the way."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from harness.findings import START, SYNC, Finding, FindingKind
from harness.history.indexed import BUDGET
from harness.kube import Json
from harness.kube.objects import Ref, annotations_of, controller_of, dig
from harness.kube.pods import PREEMPTION, disruption_of, phase_of
from harness.kube.quantity import Amounts, parse_amounts
from harness.kube.selectors import selects
from harness.model.controllers import DEPLOYMENT_REVISION, TEMPLATE_GENERATION, workload_status
from harness.rehearse import figures, kinds
from harness.rehearse.cron_names import naming_cron_jobs
from harness.rehearse.explain import (
    autoscaling,
    budgets,
    outages,
    placeholders,
    priorities,
    refusals,
    selection,
    spread,
    storage,
)
from harness.rehearse.explain.webhooks import explain_deadlocks, explain_unserved
from harness.rehearse.explain.words import Explanation
from harness.rehearse.explain.workloads import explain_workload
from harness.rehearse.findings import Report
from harness.rehearse.inputs.manifest import WORKLOADS, Bundle, Manifest, template_labels, template_of
from harness.rehearse.simulation.admission import exceeded_in, refusal_of
from harness.rehearse.simulation.connection import Connection
from harness.rehearse.simulation.settling import Settler
from harness.rehearse.simulation.store import Store
from harness.rehearse.simulation.survey import survey
from harness.rehearse.simulation.view import StepEvents, View
from harness.rehearse.simulation.webhook_probe import WebhookProbe


class Judge:
    def __init__(self, connection: Connection, settler: Settler, store: Store, report: Report) -> None:
        self.step = START
        # Left by steps that know better: each may reword a finding, or drop it and warn instead.
        self.reviews: list[Callable[[Finding], Finding | None]] = []
        self.fired: dict[Ref, Ref] = {}  # the CronJob of each Job that a step made
        self.other_side: Mapping[Ref, Ref | None] = {}  # what only the base, or only the change, has
        self._webhooks = WebhookProbe(connection, settler.barriers)
        self._api = connection.api
        self._view = connection.view
        self._settler = settler
        self._store = store
        self._report = report
        self.written: dict[Ref, Manifest] = {}
        self._custom: list[Manifest] = []
        self._findings: dict[tuple[str, str], Finding] = {}
        self._warnings: dict[tuple[str, str], Finding] = {}
        self._inherited: dict[tuple[str, str], Finding] = {}  # what was wrong at the start, while it stays so
        self._minimums: dict[Ref, tuple[int, int]] = {}  # and the healthy pods, as the step began
        self._usage: dict[Ref, Amounts] = {}
        self._before: dict[Ref, Json] = {}  # the workloads, as the step began
        self._bystanders: dict[tuple[Ref, str], list[Manifest]] = {}  # by budget and selector
        self._had_a_node: set[Ref] = set()  # DaemonSets

    def learn(self, bundle: Bundle) -> None:
        self.written |= {manifest.ref: manifest for manifest in bundle.built_in}
        self._custom += bundle.custom

    def find(self, findings: Iterable[Finding]) -> None:
        for finding in filter(None, map(self._reviewed, self._unless_by_design(findings))):
            dated = self._dated(finding)
            first = self._findings.get(finding.key, dated)
            reword = first.step not in (START, SYNC)  # what holds at rest matters more
            self._findings[finding.key] = figures.worst_of(first, dated, reword=reword)

    def warn(self, finding: Finding) -> None:
        dated = self._dated(finding)
        first = self._warnings.get(finding.key, dated)
        self._warnings[finding.key] = figures.worst_of(first, dated, reword=False)

    def start_over(self) -> None:
        """What has been seen so far belongs to the base, which is judged in a run of its own."""
        self._findings, self._warnings, self._inherited = {}, {}, {}
        self._had_a_node = set()
        self.begin(self.step)

    def begin(self, step: str) -> None:
        view, self.step = self._view, step
        view.step_events = StepEvents()
        self._settler.delayed.clear()
        self._minimums = {
            Ref.of(budget): (budgets.minimum_of(budget), len(view.healthy[Ref.of(budget)]))
            for budget in view.all(BUDGET)
        }
        self._usage = {
            Ref.of(quota): parse_amounts(dig(quota, "status", "used")) for quota in view.all("ResourceQuota")
        }
        self._before = {Ref.of(workload): workload for workload in view.workloads()}

    def end(self) -> None:
        """Judge the step that has just settled."""
        preemptions = priorities.explain_preemptions(self._view)
        if self.step == START:  # DaemonSets go in first, so to preempt one says nothing; Pending does
            self.find(finding for finding in preemptions if "/DaemonSet/" not in finding.object)
        else:
            self.find([*preemptions, *self._breaches(), *self._lost_pods(), *self._overshoots()])
            for outage, harmful in outages.explain_outages(self._view, self._is_rolled):
                if harmful:
                    self.find([outage])
                else:
                    self.warn(outage)
        self._warn_of_delays()
        self._judge_resets_and_spread()
        daemons = self._view.all("DaemonSet")
        self._had_a_node |= {
            Ref.of(each) for each in daemons if dig(each, "status", "desiredNumberScheduled")
        }

        conditions = {finding.key: finding for finding in self._unless_by_design(self._conditions())}
        if self.step == SYNC:
            self.find(map(figures.at_rest, [*conditions.values(), *self._next_pods()]))
        for key in self._inherited.keys() - conditions.keys():
            fixed = self._findings.pop(key)
            self._warnings[key] = replace(fixed, cause=f"{fixed.cause} This ends with {self.step}.")
            del self._inherited[key]
        for key, finding in conditions.items():
            if self.step == START:
                self._inherited[key] = finding
            elif key in self._inherited and finding.figures != self._inherited[key].figures:
                del self._findings[key]  # the step changed how bad it is, and the new figures are what matter
                self._inherited[key] = finding
        self.find(conditions.values())

    def cut_short(self) -> None:
        """The step will never settle, but what has happened in it is sure."""
        if self.step != START:
            self.find([*priorities.explain_preemptions(self._view), *self._lost_pods()])
        for ref, refusal in sorted(self._store.refusals.items()):
            why = refusals.explain_refusal(self._view, refusal, 1)
            self.find([why.finding(kinds.CREATE_REFUSED, ref, "Admission refuses it.", objects=1)])

    def conclude(self, *, settled: bool) -> None:
        if settled:
            self._warn_of_strict_budgets()
            for ref in sorted(set(map(Ref.of, self._view.all("DaemonSet"))) - self._had_a_node):
                if ref in self.written and not self.written[ref].dumped:
                    self._report.skipped[str(ref)] = (
                        "no node suits its selector and tolerations, so no pod ran"
                    )
            for warning in storage.storage_warnings(self._view, self._settler.volumes.classes):
                self.warn(warning)
        if self._settler.volumes.classless:
            self._report.assume("A disk whose StorageClass is not in the input is tied to no zone.")
        self._report.findings = naming_cron_jobs(self._findings.values(), self.fired)
        failing = {finding.key for finding in self._report.findings}
        warnings = naming_cron_jobs(self._warnings.values(), self.fired)
        self._report.warnings = [warning for warning in warnings if warning.key not in failing]

    def interim(self, circumstance: str) -> None:
        """Lack of capacity or an outage is a finding. A pod that only waits for its own node is a warning."""
        view = self._view
        for finding in self._shortages():
            mine = [pod for pod in view.unbound.values() if str(Ref.of(view.workload(pod))) == finding.object]
            if finding.kind == kinds.UNSCHEDULABLE and mine and _is_only_waiting(view, mine[0]):
                self.warn(finding.during(circumstance))
            else:
                self.find([finding.during(circumstance)])

    def blocked(self, pod: Json, lead: str, evidence: str = "") -> Finding:
        """Its figures say how far the pod is from evictable: in budgets, and in healthy pods too few."""
        view, ref, refs = self._view, Ref.of(self._view.workload(pod)), self._view.budgets_over(pod)
        refused = self._settler.refusals.get(ref)
        hindrance = refusals.explain_refusal(view, refused, refused.missing) if refused else None
        explanation = budgets.explain_block(view, pod, self._store.autoscaled, hindrance)
        gaps = (budgets.minimum_of(view.get(each) or {}) + 1 - len(view.healthy[each]) for each in refs)
        return explanation._replace(evidence=evidence).finding(
            kinds.DRAIN_BLOCKED, ref, lead, budgets=len(refs), pods=max([1, *gaps])
        )

    def _reviewed(self, finding: Finding) -> Finding | None:
        for review in () if finding.key in self._inherited else self.reviews:
            if (reviewed := review(finding)) is None:
                return None
            finding = reviewed
        return finding

    def _unless_by_design(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        for finding in findings:
            if warning := placeholders.by_design(self._view, finding):
                self.warn(warning)
            else:
                yield finding

    def _judge_resets_and_spread(self) -> None:
        resets, self._store.resets = sorted(self._store.resets.items()), {}
        judged = [(autoscaling.explain_reset(ref, reset), not reset.intended) for ref, reset in resets]
        judged += spread.broken_spreads(self._view, list(filter(self._is_rolled, self._view.workloads())))
        self.find(finding for finding, harmful in judged if harmful)
        for finding in (finding for finding, harmful in judged if not harmful):
            self.warn(finding)

    def _dated(self, finding: Finding) -> Finding:
        if not isinstance(finding.kind, FindingKind):
            raise TypeError(f"the kind {finding.kind!r} is not a FindingKind")
        measured = figures.with_shortfall(self._view, finding).figures
        plain = {name: n if isinstance(n, int) else float(n) for name, n in measured.items()}
        return replace(finding, object=str(finding.object), step=self.step, figures=plain)

    def _is_rolled(self, workload: Json) -> bool:
        return _version_of(self._before.get(Ref.of(workload), workload)) != _version_of(workload)

    def _is_scaled_down(self, workload: Json) -> bool:
        before = self._before.get(Ref.of(workload), workload)
        return bool(workload["spec"].get("replicas", 0) < before["spec"].get("replicas", 0))

    def _shortages(self) -> Iterator[Finding]:
        """The findings about workloads that lack pods now, without a look at the others."""
        view = self._view
        waiting = [*view.unbound.values(), *view.unstarted.values()]
        for ref in sorted({Ref.of(view.workload(pod)) for pod in waiting} | self._settler.refusals.keys()):
            yield from self._explain(ref)

    def _explain(self, ref: Ref) -> Iterator[Finding]:
        if workload := self._view.get(ref):
            rolled = self._is_rolled(workload)
            yield from explain_workload(self._view, workload, self._settler.refusals.get(ref), rolled=rolled)

    def _conditions(self) -> Iterator[Finding]:
        view, classes = self._view, self._view.all("PriorityClass")
        yield from self._shortages()
        for workload in sorted(view.workloads(), key=Ref.of):
            status = workload_status(view, workload)
            if status.outdated or workload["kind"] == "Job":
                yield from self._explain(Ref.of(workload))
            elif inversion := priorities.explain_inversion(workload, status.pods, classes):
                yield inversion
        refused = dict(self._store.refusals)
        for ref, manifest in self._store.manifests.items():
            idle = ref.kind == "CronJob" and ref not in self.fired.values()
            if idle and (refusal := refusal_of(self._api, view, manifest.body, 1)):
                refused[ref] = refusal
        for ref, refusal in sorted(refused.items()):
            itself = ref in self._store.refusals
            lead = f"Admission {'refuses it' if itself else 'would refuse its pods'}."
            counts = {"objects" if itself else "pods": 1}
            yield refusals.explain_refusal(view, refusal, 1).finding(
                kinds.CREATE_REFUSED, ref, lead, **counts
            )
        labels = self._pod_labels()
        yield from self._empty_budgets(labels)
        yield from explain_deadlocks(self.written, labels, self._webhooks.matches)

    def _pod_labels(self) -> dict[Ref, dict[str, str]]:
        return {
            ref: template_labels(each.body)
            for ref, each in self.written.items()
            if ref.kind in WORKLOADS and not each.owner
        }

    def unserved_since(self, before: Mapping[Ref, Manifest]) -> list[tuple[Finding, Ref]]:
        """The workloads that a webhook guards, where what served it `before` is gone."""
        return list(explain_unserved(before, self.written, self._pod_labels(), self._webhooks.matches))

    def _next_pods(self) -> Iterator[Finding]:
        """Pods that run were admitted under the old policies. A quota that is only full is no harm yet."""
        view = self._view
        for workload in sorted(view.workloads(), key=Ref.of):
            ref, status = Ref.of(workload), workload_status(view, workload)
            if ref in self._settler.refusals or status.outdated or not status.pods:
                continue
            refusal = refusal_of(self._api, view, view.owner(status.pods[0]) or workload, 1)
            if refusal and "exceeded quota" not in refusal.message:
                lead = "Its pods run on, but admission would refuse the next one."
                yield refusals.explain_refusal(view, refusal, 1).finding(
                    kinds.CREATE_REFUSED, ref, lead, pods=1
                )

    def _empty_budgets(self, workloads: dict[Ref, dict[str, str]]) -> Iterator[Finding]:
        for budget in self._view.all(BUDGET):
            ref, selector = Ref.of(budget), dig(budget, "spec", "selector")
            if self._view.selected[ref] or any(
                other.namespace == ref.namespace and selects(selector, labels)
                for other, labels in workloads.items()
            ):
                self._bystanders[ref, str(selector)] = list(self._custom)
                continue
            bystanders = self._bystanders.get((ref, str(selector)), ())
            if maker := selection.operator_behind(
                self.written[ref], self._custom, workloads, self.written.values(), bystanders
            ):
                self._report.skipped[str(ref)] = (
                    f"its pods would be made by the operator of {maker}, so it is untested"
                )
            else:
                yield selection.explain_empty_selection(budget, workloads).finding(
                    kinds.BUDGET_INEFFECTIVE, ref, budgets=1
                )

    def _breaches(self) -> Iterator[Finding]:
        view = self._view
        for ref, fewest in sorted(view.step_events.fewest_healthy.items()):
            if budget := view.get(ref):
                # A percentage moves with the replicas, so a dip counts only if it is below both minimums.
                before, healthy = self._minimums.get(ref, (budgets.minimum_of(budget), fewest + 1))
                minimum = min(before, budgets.minimum_of(budget))
                if fewest < min(minimum, healthy):
                    owners = [owner for each, _ in view.step_events.losses[ref] if (owner := view.get(each))]
                    scaled, rolled = any(map(self._is_scaled_down, owners)), any(map(self._is_rolled, owners))
                    if rolled and self.written[ref].maker:  # an operator rolls within its own budget
                        continue
                    why = budgets.explain_breach(view, budget, minimum, scaled_down=scaled, rolled=rolled)
                    yield why.finding(kinds.BUDGET_BROKEN, ref, pods=minimum - fewest)

    def _lost_pods(self) -> Iterator[Finding]:
        for ref, pod in self._view.step_events.departed:
            if ref.kind == "Pod" and not controller_of(pod) and disruption_of(pod) != PREEMPTION:
                yield Explanation(
                    f"It is removed from {pod['spec'].get('nodeName')} and has no controller, "
                    "so nothing replaces it. kubectl drain refuses such a pod without --force.",
                    "run it under a Deployment, StatefulSet or Job",
                ).finding(kinds.POD_LOST, ref, pods=1)

    def _overshoots(self) -> Iterator[Finding]:
        for ref, before in self._usage.items():
            if (quota := self._view.get(ref)) and (explanation := refusals.explain_overshoot(quota, before)):
                hard, used = (parse_amounts(quota["status"][key]) for key in ("hard", "used"))
                over = {key: float(used[key] - hard[key]) for key in hard if used.get(key, 0) > hard[key]}
                yield replace(explanation.finding(kinds.QUOTA_OVERSHOT, ref), figures=over)

    def _warn_of_delays(self) -> None:
        for ref, refusal in self._settler.delayed.items():
            workload, said = self._view.get(ref), exceeded_in(refusal.message)
            if workload and said and ref not in self._settler.refusals and refusals.lacks_headroom(refusal):
                grace = template_of(workload)["spec"]["terminationGracePeriodSeconds"]
                quota = said.quota
                cause = (
                    f"Slow, not stuck: its terminating pods still count against ResourceQuota {quota}, "
                    f"so each replacement is refused for up to the grace period of {grace}s, "
                    "and then waits out a back-off."
                )
                fix = f"allow one more pod in ResourceQuota {quota}"
                self.warn(
                    Explanation(cause, fix, refusal.message).finding(kinds.CREATE_DELAYED, ref, seconds=grace)
                )

    def _warn_of_strict_budgets(self) -> None:
        view = self._view
        for budget in view.all(BUDGET):
            for pod in view.selected[Ref.of(budget)].values():
                ref = Ref.of(view.workload(pod))
                blocks = budgets.allows_nothing(view, budget) or len(view.budgets_over(pod)) > 1
                if blocks and ref.kind != "DaemonSet" and not (ref.kind == "Pod" and controller_of(pod)):
                    self.warn(self.blocked(pod, "A drain would stop here."))
                break


def _version_of(workload: Json) -> object:
    """Changes with the template, which the view holds only in part."""
    return (
        annotations_of(workload).get(DEPLOYMENT_REVISION)
        or annotations_of(workload).get(TEMPLATE_GENERATION)
        or dig(workload, "status", "updateRevision")
    )


def _is_only_waiting(view: View, pod: Json) -> bool:
    siblings = view.children(owner) if (owner := view.owner(pod)) else []
    return "Running" in map(phase_of, siblings) and not survey(view, pod).insufficient
