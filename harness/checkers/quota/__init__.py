"""Admitted pods never sum past a quota's ceiling. Neither figure is taken from its status.

An overshoot after a recount is excused if a pod's end or resize, or an edit, caused the recount, which missed
only pods newer than that and under a lag old, and admission charged the newcomer. With no such cause it is
inconclusive. A former ceiling that the status still has excuses for a lag and a request's flight, and is then
inconclusive. So is ignoring a quota that is under a lag old, unless an earlier pod shows that it was known.
"""

from harness.checkers.quota.checker import Quota

__all__ = ["Quota"]
