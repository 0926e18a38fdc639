"""The README's rehearsal, beside the start of a bare control plane."""

from benchmarks.measuring import Row, in_turns
from benchmarks.rehearsals import rehearsed, start

ROUNDS = 5
WORDS = "examples/shop --nodes 3:cpu=4,memory=16Gi --rollout shop/Deployment/web --drain all"


def ours() -> float:
    run = rehearsed(*WORDS.split())
    assert len(run.found("findings")) == 2, run.report
    return run.seconds


def measure() -> Row:
    start()  # which fills the cache of programs
    return in_turns(ROUNDS, ours, start)
