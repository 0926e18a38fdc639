"""The bundled scheduler against the figures in Armada's own unit tests."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest
import yaml

from harness.subjects.armada.scheduler.model import Gang, Job, Node, PriorityClass, Queue, Resources
from harness.subjects.armada.scheduler.round import schedule
from harness.subjects.armada.scheduler.shares import adjusted_shares, demand_of

CASES = yaml.safe_load(Path(__file__).with_name("upstream_rounds.yaml").read_text())
SIZES = {"whole": Resources(32, 256), "half": Resources(16, 128), "16Gi": Resources(1, 16)}


def asked(lines, number, allowed):
    lines = [line.split() for line in lines]
    members = sum(int(count) for queue, count, *_ in lines if queue == lines[0][0])
    counts = Counter()
    for queue, count, kind, *more in lines:
        for _ in range(int(count)):
            yield Job(
                id=f"{queue} {number} {counts[queue]}",
                queue=queue,
                priority_class=PriorityClass(kind, int(kind[0]), preemptible=kind not in ("2n", "3")),
                requests=next((SIZES[word] for word in more if word in SIZES), Resources(1, 4)),
                submitted=100 * number + counts[queue],
                gang=Gang(str(number), members) if "gang" in more else None,
                allowed_nodes=allowed and frozenset(allowed),
            )
            counts[queue] += 1


def spelt_out(ranges):
    found = set()
    for start, _, span in (text.rpartition(" ") for text in ranges):
        first, last = map(int, span.split("-"))
        found |= {f"{start} {index}" for index in range(first, last + 1)}
    return found


@pytest.mark.parametrize("name", CASES)
def test_rounds(name):
    case, running = CASES[name], []
    nodes = [Node(f"n{index}", SIZES["whole"]) for index in range(case.get("nodes", 1))]
    queues = {queue: Queue(queue, Fraction(case.get("factors", {}).get(queue, 1))) for queue in "ABCD"}
    for number, step in enumerate(case["rounds"]):
        queues.pop(step.get("delete"), None)
        nodes = [replace(node, cordoned=node.cordoned or "cordon" in step) for node in nodes]
        waiting = list(asked(step.get("ask", ()), number, case.get("allowed")))

        decision = schedule(nodes, queues, running + waiting, Fraction(case.get("protected", 0)))

        started = [text.replace(" ", f" {number} ") for text in step.get("start", ())]
        assert set(decision.leases) == spelt_out(started), f"round {number}"
        assert set(decision.preemptions) == spelt_out(step.get("stop", ())), f"round {number}"
        running = [job for job in running if job.id not in decision.preemptions]
        running += [
            replace(job, node=decision.leases[job.id], leased=number)
            for job in waiting
            if job.id in decision.leases
        ]


@pytest.mark.parametrize(
    ("pool", "weights", "demands", "shares"),
    [
        (100, [1], [1000], "1"),
        (100, [1], [1], ".01"),
        (100, [1, 1], [1000, 1000], ".5 .5"),
        (100, [1, 1], [1, 1], ".01 .01"),
        (100, [1, 1], [1, 1000], ".01 .99"),
        (100, [1, 3], [1000, 1000], ".25 .75"),
        (100, [1, 3], [1, 1000], ".01 .99"),
        (100, [1, 3], [1000, 1], ".99 .01"),
        (100, [1, 1, 1], [1, 40, 1000], ".01 .4 .59"),
        (100, [1, 1, 1], [0, 0, 0], "0 0 0"),
        (0, [1, 1, 1], [1, 1, 1], "1/3 1/3 1/3"),
    ],
)
def test_adjusted_shares(pool, weights, demands, shares):
    """The eleven rows of TestCalculateFairShares."""
    found = adjusted_shares(
        dict(enumerate(map(Fraction, weights))),
        {queue: demand_of(Resources(cpus), Resources(pool)) for queue, cpus in enumerate(demands)},
    )

    assert list(found.values()) == [Fraction(share) for share in shares.split()]
