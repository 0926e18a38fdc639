"""How a round of the bundled Armada scheduler grows from 1,000 to 10,000 queued jobs.

    python benchmarks/armada_round.py

The nodes are few, so that their fixed cost does not hide the growth.
The exit status is 1 if a round grows faster than n log n.
"""

import gc
import math
import random
import sys
import time
from fractions import Fraction

from harness.subjects.armada.scheduler.model import Gang, Job, Node, Queue, Resources
from harness.subjects.armada.scheduler.round import schedule
from harness.subjects.armada.scheduler.settings import STOCK_CLASSES, URGENT_CLASS
from harness.terminal import table

SMALL, LARGE = 1_000, 10_000
REPEATS = 5
GIB = 2**30
NODES = [Node(f"node-{n}", Resources(32_000, 128 * GIB)) for n in range(8)]
VAST_NODES = [Node(node.name, Resources(10**7, 10**5 * GIB)) for node in NODES]
QUEUES = {f"queue-{n}": Queue(f"queue-{n}", Fraction(1 + n % 3)) for n in range(10)}
PREEMPTIBLE = STOCK_CLASSES[1]


def incumbents() -> list[Job]:
    """Two queues fill the pool, so the round has victims to find."""
    size = Resources(4_000, 16 * GIB)
    return [
        Job(
            id=f"{node.name}-{n}",
            queue=f"queue-{n % 2}",
            priority_class=PREEMPTIBLE,
            requests=size,
            node=node.name,
        )
        for node in NODES
        for n in range(8)
    ]


def queued(count: int, *, shapes: int, gang_size: int = 1) -> list[Job]:
    dice = random.Random(1)
    jobs = []
    for unit in range(count // gang_size):
        shape = dice.randrange(shapes)
        common = {
            "queue": dice.choice(list(QUEUES)),
            "priority_class": URGENT_CLASS if unit < 4 else dice.choice(STOCK_CLASSES),
            "requests": Resources(2_000 + shape % 4 * 1_000, 8 * GIB + shape),
            "priority": dice.randrange(10),
            "gang": Gang(f"gang-{unit}", gang_size) if gang_size > 1 else None,
        }
        jobs += [Job(id=f"job-{unit}-{n}", submitted=unit, **common) for n in range(gang_size)]
    return jobs


def cpu_seconds(nodes: list[Node], jobs: list[Job]) -> float:
    gc.collect()
    began = time.process_time()
    decision = schedule(nodes, QUEUES, jobs)
    spent = time.process_time() - began
    assert decision.preemptions if nodes is NODES else len(decision.leases) > 0.9 * len(jobs)
    return spent


def main() -> int:
    bound = LARGE * math.log(LARGE) / (SMALL * math.log(SMALL))
    cases = {
        "four sizes of job": (NODES, {"shapes": 4}),
        "no two jobs alike": (NODES, {"shapes": 10**9}),
        "gangs of four": (NODES, {"shapes": 4, "gang_size": 4}),
        "room for all": (VAST_NODES, {"shapes": 4}),
    }
    rows, worst = [], 0.0
    for name, (nodes, case) in cases.items():
        inputs = [incumbents() + queued(count, **case) for count in (SMALL, LARGE)]
        small, large = map(
            min, zip(*([cpu_seconds(nodes, jobs) for jobs in inputs] for _ in range(REPEATS)), strict=True)
        )
        worst = max(worst, large / small)
        rows.append((name, f"{small * 1000:.0f} ms", f"{large * 1000:.0f} ms", f"{large / small:.1f}x"))
    print(*table([("queued jobs", f"{SMALL:,}", f"{LARGE:,}", "growth"), *rows]), sep="\n")
    print(f"n log n allows {bound:.1f}x")
    return int(worst > bound)


if __name__ == "__main__":
    sys.exit(main())
