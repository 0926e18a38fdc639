"""Judging 1,000,000 records, beside ten times the time for 100,000.

The history is the recorded samples of every checker, played over and over with new names. It is decoded
as it is judged, as one from a file is.
"""

import itertools
import multiprocessing
import re
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import orjson

from benchmarks.measuring import ROOT, Row, in_turns
from harness.checkers import check
from harness.history import History, Record, State, open_history
from harness.history.recorder import RECORDED_KINDS
from harness.verdict import Verdict

SAMPLES = ROOT / "tests" / "checkers" / "histories"
ROUNDS = 3
RECORDS = 1_000_000
PAUSE_SECONDS = 5
REVISIONS_APART = 1_000_000
IDENTIFIER = re.compile(
    rb"(?<=[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-)[0-9a-f]{12}|(?<=kube-harness-)[0-9a-f]{6}"
)


def episode(path: Path) -> bytes:
    """A sample that ends by deleting all that it had, with a blank in each identifier."""
    records = list(open_history(path))
    state = State(records)
    for kind in RECORDED_KINDS:
        for obj in state.all(kind):
            last = obj | {"metadata": obj["metadata"] | {"resourceVersion": str(REVISIONS_APART - 1)}}
            records.append(Record(state.at + PAUSE_SECONDS, "deleted", kind, last))
    changes = [(at, "added" if type_ == "listed" else type_, kind, body) for at, type_, kind, body in records]
    return IDENTIFIER.sub(rb"\g<0>@@", orjson.dumps(changes))


def endless() -> Iterator[Record]:
    episodes = [episode(path) for path in sorted(SAMPLES.glob("*.jsonl"))]
    began = 0.0
    for turn, text in enumerate(itertools.cycle(episodes)):
        for at, type_, kind, body in orjson.loads(text.replace(b"@@", b"%d" % turn)):
            if metadata := body.get("metadata"):
                metadata["resourceVersion"] = str(int(metadata["resourceVersion"]) + turn * REVISIONS_APART)
            yield Record(began + at, type_, kind, body)
        began += at + PAUSE_SECONDS


def judge(records: int) -> tuple[float, int]:
    """Processor seconds, and peak MiB."""
    started = time.process_time()
    findings = check(History(itertools.islice(endless(), records)))
    seconds = time.process_time() - started
    if wrong := [finding for finding in findings if finding.verdict != Verdict.PASSED]:
        raise AssertionError(wrong[0])
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def measure() -> Row:
    peaks = {}
    # Forked from a small server, since a process inherits its parent's peak of memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"), max_tasks_per_child=1) as pool:

        def seconds_for(records: int) -> float:
            seconds, peaks[records] = pool.submit(judge, records).result()
            return seconds

        row = in_turns(ROUNDS, lambda: seconds_for(RECORDS), lambda: 10 * seconds_for(RECORDS // 10))
    return row | {"peak_mib": peaks}
