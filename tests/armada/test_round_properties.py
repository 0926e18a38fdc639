"""What holds of every round."""

from collections import defaultdict
from dataclasses import replace
from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.subjects.armada.scheduler.model import Cause, Gang, Job, Node, Queue, Resources, requests_of
from harness.subjects.armada.scheduler.round import schedule
from tests.armada.test_round import FIRM, LOW, SOFT, URGENT


def make_world(random):
    """A crowded pool, so that most rounds have victims to choose."""
    nodes = [
        Node(name, Resources(random.randint(3, 8), random.randint(3, 8)), cordoned=random.random() < 0.1)
        for name in "lmn"[: random.randint(1, 3)]
    ]
    queues = {name: Queue(name, Fraction(random.randint(1, 3)), random.random() < 0.1) for name in "abc"}
    free = {node.name: node.capacity for node in nodes}
    jobs = []
    for number in range(random.randint(2, 20)):
        size = random.choice([1, 1, 1, 2, 3])
        template = Job(
            id="",
            queue=random.choice("aabc"),
            priority_class=random.choice([SOFT, SOFT, SOFT, LOW, FIRM, URGENT]),
            requests=Resources(random.randint(1, 3), random.randint(1, 3)),
            priority=random.randint(0, 2),
            submitted=number,
            gang=Gang(f"g{number}", size) if size > 1 else None,
            allowed_nodes=random.choice([None, None, None, frozenset("l")]),
        )
        homes = [random.choice(sorted(free)) for _ in range(size)]
        left = {name: room - requests_of([template] * homes.count(name)) for name, room in free.items()}
        if random.random() < 0.8 and all(Resources().fits(room) for room in left.values()):
            free = left
        else:
            homes = [None] * random.choice([size, size, size, 1])
        jobs += [replace(template, id=f"j{number}-{n}", node=home) for n, home in enumerate(homes)]
    return nodes, queues, jobs


def for_any_round(check):
    @settings(max_examples=250)
    @given(st.randoms(use_true_random=True))
    def test(random):
        nodes, queues, jobs = make_world(random)
        check(nodes, queues, {job.id: job for job in jobs}, schedule(nodes, queues, jobs))

    return test


def room_after(nodes, jobs, decision):
    room = {node.name: node.capacity for node in nodes}
    for job in jobs.values():
        node = decision.leases.get(job.id, job.node)
        if node and job.id not in decision.preemptions:
            room[node] -= job.requests
    return room


def units(jobs):
    members = defaultdict(list)
    for job in jobs:
        members[job.gang or job.id].append(job)
    return members.values()


@for_any_round
def test_no_node_is_overbooked(nodes, queues, jobs, decision):
    assert all(Resources().fits(room) for room in room_after(nodes, jobs, decision).values())


@for_any_round
def test_only_waiting_jobs_start_and_only_where_they_may(nodes, queues, jobs, decision):
    open_nodes = {node.name for node in nodes if not node.cordoned}
    for name, node in decision.leases.items():
        assert jobs[name].node is None
        assert not queues[jobs[name].queue].cordoned
        assert node in open_nodes & (jobs[name].allowed_nodes or open_nodes)


@for_any_round
def test_only_running_preemptible_jobs_stop(nodes, queues, jobs, decision):
    assert all(jobs[name].node and jobs[name].priority_class.preemptible for name in decision.preemptions)


@for_any_round
def test_gangs_start_and_stop_whole(nodes, queues, jobs, decision):
    for members in units(job for job in jobs.values() if job.gang):
        assert sum(job.id in decision.leases for job in members) in (0, members[0].gang.size)
        assert sum(job.id in decision.preemptions for job in members) in (0, len(members))


@for_any_round
def test_no_victim_could_have_stayed(nodes, queues, jobs, decision):
    room = room_after(nodes, jobs, decision)
    for members in units(jobs[name] for name in decision.preemptions):
        assert not all(requests_of(job for job in members if job.node == n).fits(room[n]) for n in room)


@for_any_round
def test_the_job_blamed_took_the_room_and_had_the_right_to(nodes, queues, jobs, decision):
    for name, preemption in decision.preemptions.items():
        victim = jobs[preemption.fellow or name]
        assert preemption.by
        for taker in preemption.by:
            assert decision.leases[taker] == victim.node
            margin = jobs[taker].priority_class.priority - victim.priority_class.priority
            assert margin > 0 if preemption.cause is Cause.URGENCY else margin >= 0


@for_any_round
def test_a_queue_within_its_plain_share_loses_nothing_to_fair_share(nodes, queues, jobs, decision):
    pool = sum((node.capacity for node in nodes if not node.cordoned), Resources())
    weights = {job.queue: 1 / queues[job.queue].factor for job in jobs.values()}
    for name, preemption in decision.preemptions.items():
        if preemption.cause is Cause.FAIR_SHARE:
            queue = jobs[name].queue
            held = requests_of(job for job in jobs.values() if job.queue == queue and job.node)
            assert held.share_of(pool) > weights[queue] / sum(weights.values())


@for_any_round
def test_in_one_queue_and_class_nothing_is_preempted(nodes, queues, jobs, decision):
    alike = [replace(job, queue="a", priority_class=SOFT) for job in jobs.values()]
    assert not schedule(nodes, queues, alike).preemptions


@for_any_round
def test_without_victims_no_job_is_left_waiting_beside_room(nodes, queues, jobs, decision):
    singles = {name: replace(job, gang=None, priority_class=FIRM) for name, job in jobs.items()}
    decision = schedule(nodes, queues, list(singles.values()))
    room = room_after(nodes, singles, decision)
    for job in singles.values():
        if not (job.node or job.id in decision.leases or queues[job.queue].cordoned):
            usable = [n.name for n in nodes if not n.cordoned and n.name in (job.allowed_nodes or room)]
            assert not any(job.requests.fits(room[name]) for name in usable)


@for_any_round
def test_the_order_of_the_input_does_not_matter(nodes, queues, jobs, decision):
    assert schedule(nodes[::-1], queues, list(jobs.values())[::-1]) == decision
