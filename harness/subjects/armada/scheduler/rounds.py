"""Feeding a round from the ledger and the cluster, and publishing what it decides."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.kube.objects import Json, name_of
from harness.subjects.armada.scheduler.intake import Entry
from harness.subjects.armada.scheduler.ledger import Ledger
from harness.subjects.armada.scheduler.model import Cause, Job, Node, Preemption, Queue
from harness.subjects.armada.scheduler.nodes import admits
from harness.subjects.armada.scheduler.plan import Plan
from harness.subjects.armada.scheduler.round import schedule
from harness.subjects.armada.scheduler.settings import POOL


def vet(ledger: Ledger, nodes: Sequence[Json], pool: Sequence[Node]) -> None:
    """Fail the new jobs that could never run."""
    empty = [replace(node, cordoned=False) for node in pool]
    for entry in list(ledger.live.values()):
        if entry.is_live and not entry.vetted and (members := _complete_unit(ledger, entry)):
            fitting = Plan(empty, ()).place(tuple(_placeable(member, nodes) for member in members))
            for member in members:
                member.vetted = True
                if fitting == len(members):
                    continue
                if member.runs:
                    ledger.give_up(member, "no other node fits it")
                elif member.job.gang:
                    ledger.reject(member, f"pool {POOL}: {fitting} out of {len(members)} pods schedulable")
                else:
                    ledger.reject(member, f"pool {POOL}: {_exclusions(member, nodes)}")


def run_round(
    ledger: Ledger, nodes: Sequence[Json], pool: Sequence[Node], queues: Mapping[str, Queue]
) -> None:
    jobs = [_placeable(entry, nodes) for entry in ledger.live.values() if entry.vetted]
    decision = schedule(pool, queues, jobs, ledger.settings.protected_fraction)
    for victim, preemption in decision.preemptions.items():
        named = preemption.by[0] if preemption.cause is Cause.FAIR_SHARE else ""
        ledger.preempt(ledger.entries[victim], _reason(preemption), preempting_job_id=named)
    for job in sorted((job for job in jobs if job.id in decision.leases), key=lambda job: job.rank):
        ledger.lease(ledger.entries[job.id], decision.leases[job.id])


def _complete_unit(ledger: Ledger, entry: Entry) -> list[Entry]:
    """The job with its gang, once all have come. A member that cannot join is rejected."""
    if entry.job.gang is None:
        return [entry]
    members = ledger.gang_of(entry)
    if any(member.holds_lease for member in members):
        ledger.reject(entry, "cannot submit to gang that has running jobs")
    elif entry.job.gang != members[0].job.gang or entry.job.priority_class != members[0].job.priority_class:
        ledger.reject(entry, "invalid gang information: inconsistent with the members submitted before")
    elif members.index(entry) >= entry.job.gang.size:
        ledger.reject(entry, "cannot submit more jobs to gang than specified")
    elif members.index(entry) == entry.job.gang.size - 1:  # so every earlier member has passed these checks
        return members[: entry.job.gang.size]
    return []


def _placeable(entry: Entry, nodes: Sequence[Json]) -> Job:
    if entry.holds_lease:
        return entry.job
    tried = {run.node for run in entry.runs}
    allowed = frozenset(name_of(node) for node in nodes if admits(node, entry.spec))
    return replace(entry.job, allowed_nodes=allowed - tried)


def _exclusions(entry: Entry, nodes: Sequence[Json]) -> str:
    small = sum(admits(node, entry.spec) for node in nodes)
    counts = {"insufficient resources available": small, "selector, affinity or taints": len(nodes) - small}
    return "; ".join(f"{count} nodes excluded: {why}" for why, count in counts.items() if count) or "no nodes"


def _reason(preemption: Preemption) -> str:
    by = ",".join(preemption.by)
    match preemption.cause, preemption.fellow:
        case Cause.FAIR_SHARE, None:
            how = f"using fair share preemption - preempting job {by}"
        case Cause.FAIR_SHARE, fellow:
            how = f"using fair share preemption because the fellow gang member {fellow} was preempted by {by}"
        case Cause.URGENCY, None if len(preemption.by) == 1:
            how = f"using urgency preemption - preempting job {by}"
        case Cause.URGENCY, None:
            how = f"using urgency preemption - preemption caused by one of the following jobs {by}"
        case _:
            how = "due to the job failing to reschedule - possibly another job in the gang was preempted"
    return f"Preempted by scheduler {how}"
