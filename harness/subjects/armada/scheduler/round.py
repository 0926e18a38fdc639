"""One scheduling round, as a pure function."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from harness.subjects.armada.scheduler.model import Decision, Job, Node, Queue, Resources, Unit, requests_of
from harness.subjects.armada.scheduler.plan import Plan
from harness.subjects.armada.scheduler.shares import demand_of, fair_shares
from harness.subjects.armada.scheduler.turns import Turns, units_of


def schedule(
    nodes: Sequence[Node], queues: Mapping[str, Queue], jobs: Sequence[Job], protected: Fraction = Fraction(1)
) -> Decision:
    """Decide which waiting jobs start where, and which running jobs stop for them.

    1. The preemptible jobs of queues over the `protected` part of their share are lifted, on paper.
    2. Queues take turns: the highest class, then the lowest dominant share times the factor, then by name.
    3. A new job takes free room, or else that of lifted jobs (fair share) or of a lower class (urgency).
    4. Every job that still fits where it was goes back. The rest are preempted.

    A node that has jobs but is not given counts as cordoned: losing a node preempts nothing. The jobs of a
    queue that is not given keep their room, and none starts.
    """
    known = {node.name for node in nodes}
    nodes = [*nodes, *_stand_ins(jobs, known)]
    pool = _pool(nodes, jobs)
    orphans = [job for job in jobs if job.queue not in queues and job.node is not None]
    nodes = [replace(node, capacity=node.capacity - _held_on(node, orphans)) for node in nodes]
    jobs = [job for job in jobs if job.queue in queues]
    units = units_of(job for job in jobs if job.node is not None or not queues[job.queue].cordoned)
    running = [unit for unit in units if unit[0].node is not None]
    waiting = [unit for unit in units if unit[0].node is None]

    over_share = _over_share(running, waiting, queues, pool, protected)
    lifted: list[Unit] = []
    settled: list[Unit] = []
    for unit in running:
        at_stake = unit[0].priority_class.preemptible and unit[0].queue in over_share
        (lifted if at_stake else settled).append(unit)

    order_of_return = _in_order_of_return(Turns(lifted, settled, queues, pool))
    while True:
        plan = Plan(nodes, running, order_of_return)
        _deal(Turns([*lifted, *waiting], settled, queues, pool), plan)
        if not plan.withdrew_a_lease:
            return plan.decide()
        # Nobody may stop for a job that does not start after all, so deal again among those that do.
        leases = plan.leases
        waiting = [unit for unit in waiting if unit[0].id in leases]


def _deal(turns: Turns, plan: Plan) -> None:
    hopeless: set[object] = set()  # so that a long queue of like jobs costs one search, not one each
    for unit in turns:
        if unit[0].node is not None:
            if plan.keep(unit):
                turns.charge(unit)
        elif (shape := _shape(unit)) not in hopeless:
            if plan.place(unit) == len(unit):
                turns.charge(unit)
            else:
                hopeless.add(shape)


def _stand_ins(jobs: Iterable[Job], known: set[str]) -> list[Node]:
    lost = {job.node for job in jobs if job.node is not None} - known
    return [Node(name, Resources(), cordoned=True) for name in lost]


def _held_on(node: Node, jobs: Iterable[Job]) -> Resources:
    return requests_of(job for job in jobs if job.node == node.name)


def _pool(nodes: Sequence[Node], jobs: Iterable[Job]) -> Resources:
    """What there is to share. Of a cordoned node, that is only the part in use."""
    closed = {node.name for node in nodes if node.cordoned}
    in_use = requests_of(job for job in jobs if job.node in closed)
    return sum((node.capacity for node in nodes if not node.cordoned), in_use)


def _over_share(
    running: list[Unit],
    waiting: list[Unit],
    queues: Mapping[str, Queue],
    pool: Resources,
    protected: Fraction,
) -> set[str]:
    held, wanted = _by_queue(running), _by_queue([*running, *waiting])
    shares = fair_shares(
        weights={queue: 1 / queues[queue].factor for queue in wanted},
        demands={queue: demand_of(requests, pool) for queue, requests in wanted.items()},
    )
    return {queue for queue, requests in held.items() if requests.share_of(pool) > protected * shares[queue]}


def _by_queue(units: Iterable[Unit]) -> dict[str, Resources]:
    totals: dict[str, Resources] = defaultdict(Resources)
    for unit in units:
        totals[unit[0].queue] += requests_of(unit)
    return totals


def _in_order_of_return(turns: Turns) -> list[Unit]:
    order = []
    for unit in turns:
        turns.charge(unit)
        order.append(unit)
    return order


def _shape(unit: Unit) -> object:
    first = unit[0]
    needs = tuple((job.requests, job.allowed_nodes) for job in unit)
    return first.priority_class.priority, first.gang and first.gang.uniform_label, needs
