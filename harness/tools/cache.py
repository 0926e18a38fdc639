"""The per-user cache. An entry is a directory that is either whole or absent, and never changes.

A release with another layout uses another versioned directory, so that releases can share a cache.
"""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.errors import HarnessError
from harness.terminal import progress

# Each layout has a directory to itself, so releases that share a cache never read each other's entries.
_LAYOUT = "v1"


def cache_directory() -> Path:
    """Where entries are kept: below KUBE_HARNESS_CACHE, or else in the XDG cache directory."""
    if chosen := os.environ.get("KUBE_HARNESS_CACHE"):
        return Path(chosen).expanduser().absolute() / _LAYOUT
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "kube-harness" / _LAYOUT


def fingerprint(*inputs: str | bytes) -> str:
    """A short digest of all that an entry is made from. Put it in the entry's name."""
    digest = hashlib.sha256()
    for part in inputs:
        digest.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return digest.hexdigest()[:12]


def built_once(name: str, build: Callable[[Path], object]) -> Path:
    """The entry `name`, which `build` is asked to make in an empty directory if nobody has yet.

    That directory is renamed when `build` returns, so its path must not be written into the entry.
    """
    entry = cache_directory() / name
    if entry.is_dir():
        return entry
    with _sole_builder(entry):
        if not entry.is_dir():
            _build_aside(entry, build)
    return entry


def _build_aside(entry: Path, build: Callable[[Path], object]) -> None:
    partial = entry.with_name(f".{entry.name}.partial")
    if partial.exists():  # its builder was killed
        shutil.rmtree(partial)
    partial.mkdir()
    try:
        build(partial)
        partial.rename(entry)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


@contextmanager
def _sole_builder(entry: Path) -> Iterator[None]:
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        lock = entry.with_name(f".{entry.name}.lock").open("w")
    except OSError as error:
        raise HarnessError(
            f"cannot write to the cache at {cache_directory()}: {error.strerror}. "
            "Set KUBE_HARNESS_CACHE to a directory that you can write to"
        ) from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress(f"Waiting for another run, which is preparing {entry.name}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
