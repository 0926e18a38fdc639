"""One harmful change among 1,000 nodes and 30,000 pods, beside the start of a bare control plane."""

from benchmarks.measuring import Row
from benchmarks.rehearsals import harmful_change

MOST_MIB = 2048


def measure() -> Row:
    row = harmful_change(1000, 30_000)
    return row | {"too_large": row["harness_mib"] >= MOST_MIB}
