"""Judging must be linear: ten times the records in at most twelve times the time, and in the same memory.

    python benchmarks/checkers.py [RECORDS]

The history is the recorded samples of every checker, played over and over with new names. It is decoded
as it is judged, as one from a file is.
"""

import itertools
import re
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import orjson

from harness.checkers import check
from harness.history import History, Record, State, open_history
from harness.history.recorder import RECORDED_KINDS
from harness.terminal import table
from harness.verdict import Verdict

SAMPLES = Path(__file__).parents[1] / "tests" / "checkers" / "histories"
MOST_RATIO = 12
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


def measure(records: int) -> tuple[float, float, str]:
    started = time.process_time()
    findings = check(History(itertools.islice(endless(), records)))
    seconds = time.process_time() - started
    if wrong := [finding for finding in findings if finding.verdict != Verdict.PASSED]:
        raise AssertionError(wrong[0])
    judged = ", ".join(
        f"{one.checker} {one.explanation[0].split()[-1]}" for one in findings if not one.remark
    )
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, judged


def main() -> int:
    large = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    sizes = (large // 10, large)
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # a process each, for its peak of memory
        results = list(pool.map(measure, sizes))
    rows = [
        (f"{size:,}", f"{seconds:.1f}", f"{memory:.0f}", judged)
        for size, (seconds, memory, judged) in zip(sizes, results, strict=True)
    ]
    print("\n".join(table([("records", "CPU s", "peak MiB", "cases judged"), *rows])))
    ratio = results[1][0] / results[0][0]
    print(f"ten times the records took {ratio:.1f} times as long (at most {MOST_RATIO})")
    return int(ratio > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
