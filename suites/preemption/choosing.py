"""Making the scheduler choose between two nodes so often that chance is ruled out."""

from harness import HIGH, nominated, pod, preempted
from suites.termination import slow_to_terminate

# A scheduler that picked one of two nodes by chance would pass once in 2**TRIALS runs.
TRIALS = 16
SLOTS = 6


def fill(node, name, priorities, *does):
    """Pods that fill the node between them, and stay on as candidates after they are preempted."""
    options = {"on": node, "slots": SLOTS // len(priorities), **slow_to_terminate(*does)}
    return [pod(f"{name}-{index}", priority=value, **options) for index, value in enumerate(priorities)]


def expect_choice(namespace, expect, chosen, other, victims):
    for trial in range(TRIALS):
        urgent = namespace.create(pod(f"urgent-{trial}", priority=HIGH, slots=SLOTS, on=[chosen, other]))
        expect.eventually(nominated(urgent, to=chosen))
        for victim in victims:
            expect.eventually(preempted(victim))
        namespace.delete(urgent)
