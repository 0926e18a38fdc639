"""Each set of victims, and its node, is one that the scheduler's rules allow.

A change to a pod, node or budget excuses a choice if it came within a lag of the victim's mark, and no more
than about 1 s before the preemptor. An earlier change within the lag, or a new budget that was overlooked, is
inconclusive. No lag excuses overlooking a pod that the scheduler itself bound.

Too few victims are excused if the preemptor stopped waiting for the node, or the history ends within a lag.
They are inconclusive while it is still nominated there. Equals that started in one second may go in any
order.
"""

from harness.checkers.preemption.checker import Preemption

__all__ = ["Preemption"]
