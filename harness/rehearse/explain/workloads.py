"""Workloads that lack pods, or whose rollout cannot finish."""

from collections.abc import Iterator

from harness.findings import Finding
from harness.kube.objects import Json, Ref, dig, name_of, uid_of
from harness.kube.pods import is_ready
from harness.model.controllers import WorkloadStatus, surge_and_unavailability, workload_status
from harness.model.placement import host_ports
from harness.rehearse import kinds
from harness.rehearse.explain.edits import recreating, rolling
from harness.rehearse.explain.jobs import explain_job
from harness.rehearse.explain.pending import explain_pending
from harness.rehearse.explain.refusals import explain_refusal, lacks_headroom
from harness.rehearse.explain.words import Explanation, sentence, some_of
from harness.rehearse.simulation.admission import AdmissionRefusal
from harness.rehearse.simulation.surges import held_back, surges_whole
from harness.rehearse.simulation.survey import survey
from harness.rehearse.simulation.view import View
from harness.rehearse.simulation.volumes import held_against
from harness.wording import counted, listed


def explain_workload(
    view: View, workload: Json, refusal: AdmissionRefusal | None, *, rolled: bool
) -> Iterator[Finding]:
    """`rolled` says that the step gave it a new template."""
    ref = Ref.of(workload)
    status = WorkloadStatus(1, [workload]) if ref.kind == "Pod" else workload_status(view, workload)
    pending = [pod for pod in status.pods if uid_of(pod) in view.unbound or uid_of(pod) in view.unstarted]
    if surges_whole(workload):
        held = held_back(view)
        pending = [pod for pod in pending if uid_of(pod) not in held]
    stuck = bool(status.outdated) or (rolled and bool(pending or refusal))
    if stuck:
        yield _stuck(view, workload, status, pending, refusal)

    # Where a rollout lacks only capacity for its extra pod or ReplicaSet, that is the whole story.
    short = not stuck or len(status.pods) - len(pending) < status.wanted
    no_replica_set = refusal and refusal.refused["kind"] == "ReplicaSet"
    if refusal and (short or not (no_replica_set or lacks_headroom(refusal))):
        missing = max(status.wanted - len(status.pods), 0) or refusal.missing
        refused = "its ReplicaSet" if no_replica_set else some_of(missing, status.wanted)
        lead = f"Admission refuses {refused}."
        yield explain_refusal(view, refusal, missing).finding(kinds.CREATE_REFUSED, ref, lead, pods=missing)
    if pending and (short or survey(view, pending[0]).hopeless):
        lead = f"{sentence(some_of(len(pending), status.wanted))} stay{'s' * (len(pending) == 1)} Pending."
        if behind := 0 if refusal else max(status.wanted - len(status.pods), 0):
            lead += f" Behind it wait{'s' * (behind == 1)} {counted(behind, 'more pod')}, not yet created."
        yield explain_pending(view, pending, behind).finding(
            kinds.UNSCHEDULABLE, ref, lead, pods=len(pending) + behind
        )
    if ref.kind == "Job":
        yield from explain_job(workload)


def _stuck(
    view: View, workload: Json, status: WorkloadStatus, pending: list[Json], refusal: AdmissionRefusal | None
) -> Finding:
    updated = status.ready - sum(map(is_ready, status.outdated))
    lead = f"The rollout stops with {updated} of {counted(status.wanted, 'pod')} updated and Ready."
    surge, unavailable = surge_and_unavailability(workload, status.wanted)
    needs_extra = bool(surge and not unavailable and status.outdated and not surges_whole(workload))
    if needs_extra:
        lead += (
            f" {_strategy(workload, status.wanted)}, so an extra pod must be Ready before an old one goes."
        )
    if refusal:
        explanation = explain_refusal(view, refusal, 1 if needs_extra else refusal.missing, status.outdated)
        lacks_capacity = lacks_headroom(refusal)
    elif pending:
        explanation = explain_pending(view, pending[:1] if needs_extra else pending)
        explanation = explanation._replace(
            cause=f"{counted(len(pending), 'pod')} cannot be placed. {explanation.cause}"
        )
        lacks_capacity = not survey(view, pending[0]).hopeless
    else:
        unready = listed(name_of(pod) for pod in status.pods if not is_ready(pod))
        explanation = Explanation(f"It waits for Pod {unready} to be Ready.", "fix or delete that pod")
        lacks_capacity = False
    if needs_extra and lacks_capacity:
        explanation = _without_surge(view, workload, pending, explanation)
    return explanation.finding(
        kinds.ROLLOUT_STUCK, Ref.of(workload), lead, pods=max(status.wanted - updated, 1)
    )


def _without_surge(view: View, workload: Json, pending: list[Json], explanation: Explanation) -> Explanation:
    """Where the old pod itself is in the new one's way, the strategy is the cause; else only a way out."""
    held = held_against(view, pending[0]) if pending else None
    if held and view.workload(held.pod) is workload and workload["kind"] == "Deployment":
        recreate = recreating(workload)
        fix = recreate.summary.removesuffix(".")
        return explanation._replace(fix=fix, patches=(recreate, *explanation.patches), cause_field=None)
    fix, in_place = "roll with maxSurge: 0 and maxUnavailable: 1", rolling(workload, surge=0, unavailable=1)
    if pending and workload["kind"] == "DaemonSet" and host_ports(pending[0]["spec"], view.version):
        cause = f"{explanation.cause} With maxSurge, the old and the new pod must share a node."
        return explanation._replace(cause=cause, fix=fix, patches=(in_place,))
    others = explanation.patches
    patches = (in_place, *others) if pending else (*others, in_place)
    return explanation._replace(fix=f"{explanation.fix}, or {fix}", patches=patches)


def _strategy(workload: Json, wanted: int) -> str:
    spec = workload["spec"]
    written = dig(spec.get("strategy") or spec["updateStrategy"], "rollingUpdate", "maxUnavailable")
    return (
        f"maxUnavailable {written} of {wanted} rounds down to 0"
        if str(written).endswith("%")
        else "maxUnavailable is 0"
    )
