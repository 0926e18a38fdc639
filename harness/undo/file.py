"""A journal on disk: a header line, then a line for each step added and each step done.

The run that owns a file holds a lock on it, which the kernel drops however the run ends.
"""

import fcntl
import json
import os
import secrets
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from harness.errors import HarnessError
from harness.kube import Json
from harness.providers.registry import state_directory, try_lock
from harness.undo.steps import STEPS, UndoStep

_FORMAT = "kube-harness-undo"
_VERSION = 1


@dataclass(frozen=True)
class Address:
    """Enough to find a cluster again, and no credential."""

    provider: str
    name: str
    kubeconfig: str
    context: str | None
    server: str


def journal_directory() -> Path:
    return state_directory() / "undo"


class JournalFile:
    def __init__(self, path: Path, descriptor: int) -> None:
        self.path = path
        self._descriptor = descriptor

    @classmethod
    def create(cls, address: Address) -> "JournalFile":
        directory = journal_directory()
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        while True:
            path = directory / f"{time.time_ns()}-{secrets.token_hex(3)}.jsonl"  # sorts by age
            descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_EXCL, 0o600)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if os.fstat(descriptor).st_nlink:
                break
            os.close(descriptor)  # a cleanup came before the lock, and took the empty file for litter
        file = cls(path, descriptor)
        try:
            file._append({"format": _FORMAT, "version": _VERSION, "cluster": asdict(address)})
            _sync_directory(directory)
        except BaseException:
            file.remove()
            raise
        return file

    @classmethod
    def adopt(cls, path: Path) -> "JournalFile | None":
        """Take over the file of a run that has ended. None while it lives, or if the file has gone."""
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
        except FileNotFoundError:
            return None
        if try_lock(descriptor) and os.fstat(descriptor).st_nlink:
            os.ftruncate(descriptor, path.read_bytes().rfind(b"\n") + 1)  # a line that was cut short
            return cls(path, descriptor)
        os.close(descriptor)
        return None

    def add(self, number: int, step: UndoStep) -> None:
        self._append({"add": number, "step": type(step).__name__, "with": vars(step)})
        os.fsync(self._descriptor)

    def strike(self, number: int) -> None:
        self._append({"done": number})

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        self.release()

    def release(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
            self._descriptor = -1

    def _append(self, entry: Json) -> None:
        line = json.dumps(entry).encode() + b"\n"
        size = os.fstat(self._descriptor).st_size
        if os.write(self._descriptor, line) != len(line):
            os.ftruncate(self._descriptor, size)
            raise OSError("the disk is full")


def read_journal(path: Path) -> tuple[Address | None, dict[int, UndoStep]]:
    """The cluster and the steps still to do. A line without its end is ignored: its change was never made."""
    try:
        *lines, _ = path.read_bytes().split(b"\n")
    except FileNotFoundError:
        return None, {}
    address, steps = None, {}
    for number, line in enumerate(lines, start=1):
        try:
            entry = json.loads(line)
            if number == 1:
                address = _address(path, entry)
            elif "add" in entry:
                steps[int(entry["add"])] = STEPS[entry["step"]](**entry["with"])
            else:
                steps.pop(entry["done"], None)
        except (ValueError, KeyError, TypeError):
            raise HarnessError(
                f"{path}:{number}: the undo journal is damaged; fix this line, or undo the steps by hand "
                "and remove the file"
            ) from None
    return address, steps


def _address(path: Path, header: Json) -> Address:
    if header["format"] != _FORMAT:
        raise ValueError(header["format"])
    if header["version"] > _VERSION:
        raise HarnessError(
            f"{path} is in journal format {header['version']}, which is newer than this kube-harness reads "
            f"({_VERSION}); upgrade kube-harness"
        )
    return Address(**header["cluster"])


def _sync_directory(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
