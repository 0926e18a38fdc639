"""The failure of each zone of 200 nodes and 5,000 pods, beside the start of a bare control plane."""

from benchmarks.fleet import fleet
from benchmarks.measuring import Row
from benchmarks.rehearsals import in_starts, rehearsed, written


def measure() -> Row:
    with written(list(fleet(200, 5000))) as path:
        run = rehearsed(path, "--fail-zone", "each")
    assert run.found("warnings"), run.report  # a third of the pods is more than a budget of 25% allows
    return in_starts(run)
