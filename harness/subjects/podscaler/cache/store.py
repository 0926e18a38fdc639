"""Where the cache lives: a folder or a GCS bucket. Every call blocks, and raises OSError."""

import os
import uuid
from collections.abc import Hashable
from pathlib import Path
from typing import Protocol

from harness.subjects.podscaler.flags import Flags


class Store(Protocol):
    def revision(self, name: str) -> Hashable:
        """Something that changes whenever the file does."""

    def read(self, name: str) -> bytes: ...

    def write(self, name: str, content: bytes) -> None:
        """Readers see the old content or the new, never a part."""


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def revision(self, name: str) -> Hashable:
        status = (self._path / name).stat()
        return status.st_mtime_ns, status.st_size, status.st_ino

    def read(self, name: str) -> bytes:
        return (self._path / name).read_bytes()

    def write(self, name: str, content: bytes) -> None:
        target = self._path / name
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def open_store(flags: Flags) -> Store:
    if flags["cache-dir"]:
        return Folder(Path(flags["cache-dir"]))
    from harness.subjects.podscaler.cache.bucket import Bucket

    return Bucket(flags["cache-bucket"], flags["gcs-credentials-file"])
