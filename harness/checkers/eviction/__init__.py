"""Each pod that a kubelet evicts under pressure ranked first, by the kubelet's own figures at the time."""

from harness.checkers.eviction.checker import Eviction

__all__ = ["Eviction"]
