"""Timing two ways of doing one thing, in turns, so that both meet the same machine."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
PEER_PYTHON = ROOT / ".venv/peers/bin/python"  # apart, so that neither side loads the other's pytest plugins

Row = dict[str, Any]


def in_turns(rounds: int, ours: Callable[[], float], peer: Callable[[], float]) -> Row:
    """Each side gives the seconds that its work took."""
    mine, theirs = zip(*((ours(), peer()) for _ in range(rounds)), strict=True)
    return compared(statistics.median(mine), statistics.median(theirs)) | {
        "ours_each": [round(seconds, 4) for seconds in mine],
        "peer_each": [round(seconds, 4) for seconds in theirs],
    }


def compared(ours: float, peer: float) -> Row:
    return {"ratio": round(ours / peer, 4), "ours": round(ours, 4), "peer": round(peer, 4)}


def output_of(*command: object, environment: Mapping[str, str] | None = None, cwd: Path = ROOT) -> str:
    """Work that failed has no time, so this ends the benchmark."""
    words: Sequence[str] = [str(word) for word in command]
    result = subprocess.run(
        words, env={**os.environ, **(environment or {})}, cwd=cwd, capture_output=True, text=True, check=False
    )
    if result.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{result.stdout[-4000:]}{result.stderr[-4000:]}")
    return result.stdout


def timed(work: Callable[..., object], *arguments: object, **options: object) -> float:
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began
