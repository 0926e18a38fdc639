"""Draining each of 100 nodes with 2,000 pods, beside the same with --exact."""

from benchmarks.fleet import fleet
from benchmarks.measuring import Row, compared
from benchmarks.rehearsals import rehearsed, written


def measure() -> Row:
    with written(list(fleet(100, 2000))) as path:
        ours, exact = (rehearsed(path, "--drain", "all", *more) for more in ((), ("--exact",)))
    assert all(ours.found(each) == exact.found(each) for each in ("findings", "warnings"))
    return compared(ours.seconds, exact.seconds) | ours.figures
