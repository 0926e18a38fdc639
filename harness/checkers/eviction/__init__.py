"""Each pod that a kubelet evicts under pressure ranked first, by the kubelet's own figures at the time.

A victim is excused if its rival ended or restarted within a lag, or the two overlap in the samples of that
time. It is inconclusive if the rival had only just started, or the victim may have outgrown the last sample.
"""

from harness.checkers.eviction.checker import Eviction

__all__ = ["Eviction"]
