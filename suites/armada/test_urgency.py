"""A higher class makes room for itself; the `priority` field does not.

Each test has one queue, which is always within its share, so that no victim is put down to fair share.
"""

import pytest

from harness import behaviour
from harness.subjects.armada import DEFAULT, PREEMPTIBLE, URGENT, job, jobs, reach, still_running, waiting

pytestmark = pytest.mark.conformance

URGENCY = "Preempted by scheduler using urgency preemption - "


@behaviour("AR-37", "AR-35", "AR-46", "AR-54")
def test_an_urgent_job_stops_one_preemptible_job_and_is_named_as_the_reason(armada, expect):
    queue, node = armada.queue(), armada.node(slots=3)
    kept, victim, firm = queue.start(
        job("kept", PREEMPTIBLE, priority=1, on=node),
        job("victim", PREEMPTIBLE, priority=2, on=node),
        job("firm", DEFAULT, priority=3, on=node),
    )

    (urgent,) = queue.submit(job("urgent", URGENT, on=node))
    armada.settle()

    expect.now(reach("failed", victim) & still_running(kept, firm))
    expect.equal("the victim's end", victim.decisions[3:], ["preempted", "failed"])
    expect.equal("the reason", victim.event("failed").reason, f"{URGENCY}preempting job {urgent.id}")
    expect.eventually(reach("running", urgent))


@behaviour("AR-37")
def test_urgent_jobs_that_take_a_node_together_are_all_named(armada, expect):
    queue, node = armada.queue(), armada.node(slots=2)
    (victim,) = queue.start(job("victim", PREEMPTIBLE, on=node, slots=2))

    urgent = queue.submit(*jobs("urgent", 2, URGENT, on=node))

    expect.eventually(reach("failed", victim))
    words, _, named = victim.event("failed").reason.rpartition(" ")
    expect.equal("the reason", words, f"{URGENCY}preemption caused by one of the following jobs")
    expect.equal("the jobs named", sorted(named.split(",")), sorted(one.id for one in urgent))


@behaviour("AR-46")
def test_an_urgent_job_waits_behind_a_non_preemptible_one(armada, expect):
    queue, node = armada.queue(), armada.node(slots=1)
    (firm,) = queue.start(job("firm", DEFAULT, on=node))

    (urgent,) = queue.submit(job("urgent", URGENT, on=node))
    armada.settle()

    expect.now(still_running(firm) & waiting(urgent))
    queue.cancel(firm)
    expect.eventually(reach("leased", urgent))


@behaviour("AR-47", "AR-46", "AR-30")
def test_the_priority_field_orders_a_queue_can_be_changed_and_never_preempts(armada, expect):
    queue, node = armada.queue(), armada.node(slots=1)
    (holder,) = queue.start(job("holder", PREEMPTIBLE, priority=100, on=node))
    # Their class has the holder's priority, so it gives no right to preempt either.
    third, second, promoted = queue.submit(
        *(job(f"was-{n}", DEFAULT, priority=n, on=node) for n in (3, 2, 4))
    )
    armada.settle()  # a change that comes before the scheduler has read the job is applied, but not announced

    queue.reprioritize(promoted, 1)
    expect.eventually(reach("reprioritized", promoted))
    armada.settle()

    expect.now(still_running(holder) & waiting(promoted, second, third))
    queue.cancel(holder)
    expect.eventually(reach("leased", promoted) & waiting(second, third))
    queue.cancel(promoted)
    expect.eventually(reach("leased", second) & waiting(third))
