"""One harmful change among 200 nodes and 5,000 pods, beside the start of a bare control plane."""

from benchmarks.measuring import Row
from benchmarks.rehearsals import harmful_change


def measure() -> Row:
    return harmful_change(200, 5000)
