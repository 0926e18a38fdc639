"""Each set of victims, and its node, is one that the scheduler's rules allow."""

from harness.checkers.preemption.checker import Preemption

__all__ = ["Preemption"]
