"""What drawing a timeline costs, against just reading the history: `python -m benchmarks.timeline`."""

import tempfile
import time
import timeit
from collections import deque
from pathlib import Path

from harness.history import HistoryWriter, open_history
from harness.report.timeline import render_timeline
from harness.terminal import table
from tests.timeline.histories import crowd


def measure(pods: int, path: Path) -> tuple[object, ...]:
    writer = HistoryWriter(path, {})
    writer.append(crowd(pods))
    writer.finish(0)
    history = open_history(path)
    read, draw = (
        min(timeit.repeat(work, number=1, repeat=5, timer=time.process_time))
        for work in (lambda: deque(history, maxlen=0), lambda: render_timeline(history))
    )
    size = len(render_timeline(history)) // 1000
    return pods, f"{1000 * read:.1f}", f"{1000 * draw:.1f}", f"{draw / read:.1f}x", size


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        rows = [measure(pods, Path(directory, "history.jsonl")) for pods in (20, 500, 5000)]
    print("\n".join(table([("pods", "read ms", "read and draw ms", "ratio", "page kB"), *rows])))
