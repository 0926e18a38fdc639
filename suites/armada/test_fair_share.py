"""Queues that want more than there is."""

import pytest

from harness import behaviour
from harness.subjects.armada import DEFAULT, PREEMPTIBLE, job, jobs, reach, still_running, waiting

pytestmark = pytest.mark.conformance

FAIR_SHARE = "Preempted by scheduler using fair share preemption - preempting job "


def leased(group):
    return [one for one in group if one.holds_lease]


@behaviour("AR-54", "AR-35", "AR-36", "AR-52")
@pytest.mark.parametrize(
    ("slots", "names", "factor", "asked", "kept"),
    [
        pytest.param(3, "ab", 1, 2, 2, id="3 slots, 2 asked: 1 stops"),
        pytest.param(3, "ba", 1, 2, 1, id="the same, and the newcomer's name wins the tie: 2 stop"),
        pytest.param(4, "ab", 1, 4, 2, id="4 slots, 4 asked: 2 stop"),
        pytest.param(4, "ab", 1, 1, 3, id="4 slots, 1 asked: 1 stops"),
        pytest.param(6, "ab", 2, 6, 2, id="6 slots held at half weight, 6 asked: 4 stop"),
    ],
)
def test_a_newcomer_gets_its_share_and_no_more_jobs_stop_than_it_needs(
    armada, expect, slots, names, factor, asked, kept
):
    pool = armada.pool(slots=slots)
    incumbent, newcomer = armada.queue(names[0], factor=factor), armada.queue(names[1])
    old = incumbent.start(*jobs("old", slots, PREEMPTIBLE, on=pool))

    new = newcomer.submit(*jobs("new", asked, PREEMPTIBLE, on=pool))
    armada.settle()

    expect.equal(
        "the count of old and new jobs placed", (len(leased(old)), len(leased(new))), (kept, slots - kept)
    )
    reasons = [FAIR_SHARE + one.id for one in leased(new)]
    for victim in (one for one in old if not one.holds_lease):
        expect.equal(f"the end of {victim.name}", victim.decisions[3:], ["preempted", "failed"])
        assert victim.event("failed").reason in reasons
    expect.eventually(reach("running", *leased(new)))
    expect.now(still_running(*leased(old)))


@behaviour("AR-51")
def test_a_queue_at_its_share_loses_nothing(armada, expect):
    pool = armada.pool(slots=4)
    modest, hungry = armada.queue("a"), armada.queue("b")
    held = modest.submit(*jobs("modest", 2, PREEMPTIBLE, on=pool))
    held += hungry.start(*jobs("hungry", 2, PREEMPTIBLE, on=pool))
    expect.eventually(reach("running", *held))

    more = hungry.submit(*jobs("more", 3, PREEMPTIBLE, on=pool))
    armada.settle()

    expect.now(still_running(*held) & waiting(*more))


@behaviour("AR-51", "AR-48")
def test_the_victim_is_the_last_job_of_the_queue_over_its_share(armada, expect):
    pool = armada.pool(slots=4)
    greedy, modest, newcomer = armada.queue("a"), armada.queue("b"), armada.queue("c")
    first, last, second = greedy.submit(
        *(job(f"rank-{n}", PREEMPTIBLE, priority=n, on=pool) for n in (1, 3, 2))
    )
    (spared,) = modest.start(job("spared", PREEMPTIBLE, priority=9, on=pool))
    expect.eventually(reach("running", first, second, last))

    newcomer.submit(job("new", PREEMPTIBLE, on=pool))
    armada.settle()

    expect.now(reach("preempted", last) & still_running(first, second, spared))


@behaviour("AR-46")
def test_a_queue_over_its_share_keeps_its_non_preemptible_jobs(armada, expect):
    pool = armada.pool(slots=2)
    incumbent, newcomer = armada.queue("a"), armada.queue("b")
    firm = incumbent.start(*jobs("firm", 2, DEFAULT, on=pool))

    new = newcomer.submit(job("new", DEFAULT, on=pool))
    armada.settle()

    expect.now(still_running(*firm) & waiting(*new))


@behaviour("AR-50", "AR-49")
def test_a_share_that_one_queue_leaves_is_split_among_the_others_by_weight(armada, expect):
    pool = armada.pool(slots=10)
    a, b, c = armada.queue("a"), armada.queue("b"), armada.queue("c", factor=2)
    # The gate holds the pool until every queue has asked. Only leases count, so no job needs a container.
    (gate,) = a.submit(job("gate", DEFAULT, on=pool, slots=10, parked=True))
    expect.eventually(reach("leased", gate))
    asks = {a: 1, b: 10, c: 10}
    groups = [queue.submit(*jobs("ask", asks[queue], PREEMPTIBLE, on=pool, parked=True)) for queue in asks]
    armada.settle()

    a.cancel(gate)
    armada.settle()

    expect.equal(
        "the count of jobs placed from a, b and c", [len(leased(group)) for group in groups], [1, 6, 3]
    )
    expect.equal("the jobs stopped", [one.name for group in groups for one in group if one.has_ended], [])
