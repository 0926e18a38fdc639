"""Armada's queues compete while a node comes and goes. The checkers judge every event."""

import random

import pytest

from harness import Inconclusive, behaviour, exit_after, faults, needs
from harness.subjects.armada import DEFAULT, PREEMPTIBLE, ended, gang, job, jobs, reach

pytestmark = pytest.mark.chaos

SLOTS = 4
WAVES = 3  # in each phase: before, during and after the loss


def wave(dice, name, size):
    """One to three jobs, most of them preemptible, some brief, now and then a gang."""
    role = dice.choice([PREEMPTIBLE, PREEMPTIBLE, PREEMPTIBLE, DEFAULT])
    does = [exit_after(dice.randint(1, 5), code=dice.choice([0, 0, 1]))] if dice.random() < 0.4 else []
    group = jobs(name, dice.randint(1, 3), role, requests=size, does=does, priority=dice.randint(0, 3))
    return gang(name, group) if len(group) > 1 and dice.random() < 0.4 else group


@behaviour("AR-35", "AR-44", "AR-46", "AR-51", "AR-57")
@needs("node-control")
def test_queues_compete_by_the_rules_while_a_node_is_lost(armada, cluster, expect, pytestconfig):
    def compete(phase):
        for number in range(WAVES):
            for queue in dice.sample(queues, 2):
                queue.submit(*wave(dice, f"{phase}-{number}-{queue.name[-1]}", size))
            armada.settle()

    dice = random.Random(pytestconfig.option.kube_harness_chaos_seed)
    doomed = armada.node(slots=SLOTS)
    size = doomed.requests(1)
    queues = [armada.queue("a"), armada.queue("b"), armada.queue("c", factor=2)]
    (stranded,) = queues[0].start(job("stranded", DEFAULT, on=doomed))
    crew = gang("crew", jobs("member", 3, PREEMPTIBLE, requests=size, priority=1))  # the first to go
    queues[0].start(*crew)
    queues[0].submit(*jobs("incumbent", SLOTS * len(cluster.workers()) - 3, PREEMPTIBLE, requests=size))
    armada.settle()

    compete("before")
    with faults.node_loss(cluster, doomed.node):
        compete("during")
    compete("after")

    expect.eventually(reach("failed", stranded), within=120)
    for queue in queues:
        queue.cancel_all()
    everyone = [one for queue in queues for one in queue.jobs]
    expect.eventually(ended(*everyone))
    if not any("preempted" in one.kinds for one in everyone if one.name != "witness"):
        raise Inconclusive("no job was preempted, so the queues did not really compete")
