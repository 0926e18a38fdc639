"""Temporary folders that `cleanup` can find, since a killed run would leave copies of whole images."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from harness.providers.registry import homes, state_directory, try_lock

_PREFIX = ".scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    sweep_scratch()
    with ExitStack() as stack:
        with _opened(_root()) as root:
            fcntl.flock(root, fcntl.LOCK_EX)  # no sweep may see it before it is locked
            folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=_root()))
            fcntl.flock(stack.enter_context(_opened(folder)), fcntl.LOCK_EX)
            stack.callback(shutil.rmtree, folder)
        yield folder


def sweep_scratch() -> list[str]:
    removed = []
    with _opened(_root()) as root:
        fcntl.flock(root, fcntl.LOCK_EX)
        for folder in _root().glob(f"{_PREFIX}*"):
            with suppress(FileNotFoundError), _opened(folder) as descriptor:
                if try_lock(descriptor):
                    shutil.rmtree(folder)
                    removed.append(f"Removed {folder}, which a killed run left behind")
    return removed


def _root() -> Path:
    homes()  # which makes the directory, or says why it cannot
    return state_directory()


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
