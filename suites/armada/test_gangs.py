"""Jobs that are of no use without each other."""

import pytest

from harness import behaviour
from harness.subjects.armada import DEFAULT, PREEMPTIBLE, URGENT, gang, job, jobs, reach, waiting

pytestmark = pytest.mark.conformance

BY_SCHEDULER = "Preempted by scheduler"


@behaviour("AR-55")
def test_a_gang_starts_only_when_all_its_members_have_come_and_fit(armada, expect):
    queue, node = armada.queue(), armada.node(slots=3)
    (other,) = queue.start(job("other", DEFAULT, on=node))
    *early, late = gang("crew", jobs("member", 3, PREEMPTIBLE, on=node))

    members = queue.submit(*early)
    armada.settle()
    expect.now(waiting(*members))

    members += queue.submit(late)
    armada.settle()
    expect.now(waiting(*members))

    queue.cancel(other)
    expect.eventually(reach("running", *members))


@behaviour("AR-57")
def test_fair_share_stops_a_whole_gang_for_one_members_room(armada, expect):
    pool = armada.pool(slots=3)
    incumbent, newcomer = armada.queue("a"), armada.queue("b")
    members = incumbent.start(*gang("crew", jobs("member", 3, PREEMPTIBLE, on=pool)))

    (new,) = newcomer.submit(job("new", PREEMPTIBLE, on=pool))
    armada.settle()

    expect.now(reach("preempted", *members) & reach("failed", *members))
    reasons = {one: one.event("failed").reason for one in members}
    direct = [
        one for one in members if reasons[one].endswith(f"fair share preemption - preempting job {new.id}")
    ]
    expect.equal("the count of members that name the newcomer alone", len(direct), 1)
    fellow = (
        f"using fair share preemption because the fellow gang member {direct[0].id} was preempted by {new.id}"
    )
    expect.equal(
        "the others' reasons",
        [reasons[one] for one in members if one not in direct],
        [f"{BY_SCHEDULER} {fellow}"] * 2,
    )


@behaviour("AR-58", "AR-57")
def test_urgency_on_one_node_stops_a_gangs_member_on_another(armada, expect):
    queue, here, there = armada.queue(), armada.node(slots=1), armada.node(slots=1)
    near, far = queue.start(
        *gang("crew", [job("near", PREEMPTIBLE, on=here), job("far", PREEMPTIBLE, on=there)])
    )

    (urgent,) = queue.submit(job("urgent", URGENT, on=here))
    armada.settle()

    expect.now(reach("preempted", near, far) & reach("failed", near, far))
    assert (
        f"{BY_SCHEDULER} using urgency preemption - preempting job {urgent.id}" in near.event("failed").reason
    )
    assert (
        "failing to reschedule - possibly another job in the gang was preempted" in far.event("failed").reason
    )


@behaviour("AR-59")
def test_preempting_one_member_by_hand_stops_the_whole_gang(armada, expect):
    queue = armada.queue()
    named, fellow = queue.start(*gang("crew", jobs("member", 2, PREEMPTIBLE)))

    queue.preempt(named, "one is enough")
    expect.eventually(reach("failed", named))
    armada.settle()

    expect.equal("the fellow's end", fellow.decisions[3:], ["preempted", "failed"])
    expect.equal("its reason", fellow.event("failed").reason, named.event("failed").reason)
