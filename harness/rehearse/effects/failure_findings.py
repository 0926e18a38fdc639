"""What a failed node or zone does by design, and what better manifests would have prevented."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from harness.findings import Finding
from harness.kube import Json
from harness.kube.nodes import HOSTNAME, UNREACHABLE_TAINT, ZONE, is_unreachable, zone_of
from harness.kube.objects import Ref, dig, is_terminating, name_of, uid_of
from harness.kube.pods import is_ready, node_of
from harness.model.controllers import workload_status
from harness.model.node_filters import Filter, accepts, tolerated_for
from harness.patches import Patch
from harness.rehearse import kinds
from harness.rehearse.context import StepContext
from harness.rehearse.explain.budgets import arithmetic, minimum_of
from harness.rehearse.explain.edits import patch, pod_edit, spreading
from harness.rehearse.explain.words import Explanation, sentence, some_of
from harness.rehearse.simulation.survey import survey
from harness.wording import counted, listed

# With these, a pod has asked not to run on any node that is left.
_CHOSEN = {
    Filter.NODE_AFFINITY,
    Filter.TAINT,
    Filter.CORDON,
    Filter.VOLUME,
    Filter.HOST_PORT,
    Filter.ANTI_AFFINITY,
    Filter.EXISTING_ANTI_AFFINITY,
}
_CLEAR = "delete the Node, or taint it node.kubernetes.io/out-of-service, once its machine is known to be off"


class Failure:
    def __init__(self, context: StepContext, nodes: Sequence[Json], zone: str) -> None:
        """Made just before the nodes fail."""
        self._context = context
        self._view = context._view
        self._nodes = nodes
        self._names = set(map(name_of, nodes))
        self._zone = zone
        self._place = zone or name_of(nodes[0])
        self._running = [node for node in context.all("Node") if not is_unreachable(node)]
        self._step = context._judge.step
        self._healthy = {ref: len(uids) for ref, uids in self._view.healthy.items()}

    def review(self, finding: Finding) -> Finding | None:
        if finding.kind == kinds.UNSCHEDULABLE:
            return self._review_pending(finding)
        if finding.kind == kinds.BUDGET_BROKEN and self._context._judge.step == self._step:
            return self._review_breach(finding)
        return finding

    def _review_pending(self, finding: Finding) -> Finding | None:
        view = self._view
        waiting = [*view.unbound.values(), *view.unstarted.values()]
        pods = [pod for pod in waiting if str(Ref.of(view.workload(pod))) == finding.object]
        if not pods:
            return finding
        if all(node_of(pod) in self._names for pod in pods):
            self._report(view.workload(pods[0]), pods)
            return None
        workload = view.workload(pods[0])
        if workload is pods[0] or not self._had_pods_there(workload):
            return finding
        status = workload_status(view, workload)
        surveys = [survey(view, pod) for pod in pods if not node_of(pod)]  # the others wait for a disk
        filters = {failure.filter for found in surveys for failure in found.failures.values()}
        if filters - _CHOSEN or any(found.insufficient or found.fits for found in surveys):
            return finding
        alone_with_its_disk = status.wanted == 1 and (Filter.VOLUME in filters or not surveys)
        if not (status.ready or alone_with_its_disk):
            return finding
        self._context.warn(finding.during(f"Until {self._place} returns"))
        return None

    def _had_pods_there(self, workload: Json) -> bool:
        departed = (pod for _, pod in self._view.step_events.departed if node_of(pod) in self._names)
        pods = [*self._context._pods_on(self._nodes), *departed]
        return any(uid_of(self._view.workload(pod)) == uid_of(workload) for pod in pods)

    def _review_breach(self, finding: Finding) -> Finding | None:
        """No budget holds back a failure. The breach is a finding where an even spread would have kept it."""
        view = self._view
        ref = next(ref for ref in view.healthy if str(ref) == finding.object)
        budget, losses = view.get(ref), view.step_events.losses[ref]
        if not budget or not losses or any(node_of(pod) not in self._names for _, pod in losses):
            return finding
        before, (owner, pod) = self._healthy[ref], min(losses, key=lambda loss: loss[0])
        domains = {(zone_of if self._zone else name_of)(node) for node in self._running if accepts(node, pod)}
        fair = math.ceil(before / max(len(domains), 1))
        cause = (
            f"{self._place} ran {len(losses)} of its {counted(before, 'healthy pod')}, which leaves "
            f"{before - len(losses)}, where {arithmetic(budget)}."
        )
        named, over = owner.seen_from(ref.namespace), "zones" if self._zone else "nodes"
        if before - fair < minimum_of(budget):
            cause += f" A budget only limits evictions, and no spread over these {over} would have kept it."
            fix = f"If that minimum must hold in an outage too, run more pods of {named}."
            self._context.warn(replace(finding, cause=cause, fix=fix, patches=(), cause_field=None))
            return None
        return Explanation(
            f"{cause} Spread evenly, it would have lost {fair}.",
            f"spread {named} over {over} with a topologySpreadConstraint",
            patches=self._spreading(view.get(owner)),
        ).finding(kinds.BUDGET_BROKEN, ref, pods=finding.figures["pods"])

    def _spreading(self, workload: Json | None) -> tuple[Patch, ...]:
        if not workload:
            return ()
        return spreading(workload, ZONE if self._zone else HOSTNAME)

    def report_unreplaced(self) -> None:
        view = self._view
        stranded: defaultdict[Ref, list[Json]] = defaultdict(list)
        for pod in self._context._pods_on(self._nodes):
            workload = view.workload(pod)
            awaited = dig(workload, "spec", "podReplacementPolicy") == "Failed"
            if not is_terminating(pod) or workload["kind"] == "StatefulSet" or awaited:
                stranded[Ref.of(workload)].append(pod)
        for ref, pods in sorted(stranded.items()):
            if ref.kind != "DaemonSet" and (ref.kind != "Pod" or self._is_total()):
                self._report(view.workload(pods[0]), pods)

    def _is_total(self) -> bool:
        return len(self._running) == len(self._nodes)

    def _report(self, workload: Json, pods: list[Json]) -> None:
        """A warning while others serve, or where one pod is all that was asked for."""
        if workload["kind"] == "Pod":
            wanted, serving = 1, False
        else:
            status = workload_status(self._view, workload)
            wanted, serving = status.wanted, any(map(is_ready, status.pods))
        lead = f"{sentence(some_of(len(pods), wanted))} stay{'s' * (len(pods) == 1)} on {self._place}."
        harmed = not serving and wanted > 1 and workload["kind"] != "Job"
        if self._is_total():
            harmed, elsewhere = True, "in another zone" if self._zone else "to run it"
            why = Explanation("No other node is left, so nothing is evicted.", f"add nodes {elsewhere}")
        elif not all(map(is_terminating, pods)):
            harmed, why = not serving, _tolerating(workload, pods[0])
        elif workload["kind"] == "Job":
            why = Explanation(
                "With podReplacementPolicy Failed, which a podFailurePolicy implies, a Terminating pod is "
                "not replaced until its kubelet confirms its end. --lose shows what the policy then does.",
                _CLEAR,
            )
        else:
            names = listed(sorted(map(name_of, pods)))
            why = Explanation(
                f"A StatefulSet does not replace a Terminating pod ({names}) until its kubelet confirms "
                "that it has stopped.",
                f"spread it over {'zones' if self._zone else 'nodes'}" if harmed else _CLEAR,
                patches=self._spreading(workload) if harmed else (),
            )
        finding = why.finding(kinds.NOT_REPLACED, Ref.of(workload), lead, pods=len(pods))
        (self._context.report if harmed else self._context.warn)(finding)


def _tolerating(workload: Json, pod: Json) -> Explanation:
    if dig(workload, "spec", "template", "spec", "nodeName"):
        removal = patch("remove nodeName", pod_edit(workload, "nodeName", to=None))
        return Explanation("nodeName pins its pods there.", "remove nodeName", patches=(removal,))
    key = UNREACHABLE_TAINT["key"]
    if tolerated_for(pod["spec"], UNREACHABLE_TAINT) is None:
        cause = f"It tolerates {key} with no tolerationSeconds, so it is never evicted."
    else:
        cause = f"It tolerates {key}:NoSchedule, so its replacement was sent to the failed node."
    written = dig(workload, "spec", "template", "spec", "tolerations") or ()
    kept = [each for each in written if each.get("key") not in (None, "", key)]
    narrowing = patch("tolerate only named taints", pod_edit(workload, "tolerations", to=kept or None))
    return Explanation(cause, "tolerate only the taints that it needs, by key", patches=(narrowing,))
