"""One layer of an image: the same contents always give the same bytes."""

import io
import posixpath
import stat
import tarfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from harness.errors import HarnessError
from harness.images import linking

_MAX_LINKS = 40  # as in Linux


@dataclass(frozen=True)
class _TarEntry:
    type: bytes
    mode: int
    content: bytes | Path = b""
    target: str = ""


class Layer:
    """Files by their paths in the image, all owned by root. Of two at one path, the later stays.

    Missing parents are made, and parents that are links in this same layer are followed.
    """

    def __init__(self) -> None:
        self._entries: dict[str, _TarEntry] = {}

    def file(self, path: str, content: str | bytes | Path, *, mode: int = 0o644) -> None:
        """Add text, bytes, or a local file, which is read only when the layer is written."""
        stored = content.encode() if isinstance(content, str) else content
        self._entries[self._place(path)] = _TarEntry(tarfile.REGTYPE, mode, stored)

    def symlink(self, path: str, target: str) -> None:
        self._entries[self._place(path)] = _TarEntry(tarfile.SYMTYPE, 0o777, target=target)

    def directory(self, path: str, *, mode: int = 0o755) -> None:
        if (place := self._enter(path)) != "/":
            self._entries[place] = _TarEntry(tarfile.DIRTYPE, mode)

    def tree(self, path: str, source: Path, *, skip: Callable[[Path], bool] = lambda _: False) -> None:
        """Copy a local directory with its modes and links. Devices, sockets and pipes are left out."""
        self._enter(path)
        for child in sorted(source.iterdir()):
            if skip(child):
                continue
            inside, mode = posixpath.join(path, child.name), child.lstat().st_mode
            if stat.S_ISLNK(mode):
                self.symlink(inside, str(child.readlink()))
            elif stat.S_ISDIR(mode):
                self.directory(inside, mode=stat.S_IMODE(mode))
                self.tree(inside, child, skip=skip)
            elif stat.S_ISREG(mode):
                self.file(inside, child, mode=stat.S_IMODE(mode))

    def program(self, path: str, source: Path, *, library_path: Sequence[Path] = ()) -> None:
        """Add a local executable with its loader and shared libraries."""
        self.file(path, source, mode=0o755)
        self.libraries(source, library_path=library_path)

    def libraries(self, source: Path, *, library_path: Sequence[Path] = ()) -> None:
        """Add only what an executable or shared object needs, where the loader will find it."""
        for path, library in linking.needed_files(source, library_path).items():
            self.file(path, library, mode=0o755)

    def write(self, stream: IO[bytes]) -> None:
        with tarfile.open(fileobj=stream, mode="w", format=tarfile.PAX_FORMAT) as archive:
            for path, entry in sorted(self._entries.items()):
                header = tarfile.TarInfo(path.lstrip("/"))
                header.type, header.mode, header.linkname = entry.type, entry.mode, entry.target
                content = entry.content
                header.size = content.stat().st_size if isinstance(content, Path) else len(content)
                with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as reader:
                    archive.addfile(header, reader)

    def _place(self, path: str) -> str:
        parent, name = posixpath.split(posixpath.normpath(posixpath.join("/", path)))
        return posixpath.join(self._enter(parent), name)

    def _enter(self, directory: str, links: int = 0) -> str:
        """Where a directory really is, having made it if need be."""
        if links > _MAX_LINKS:
            raise HarnessError(f"{directory} in the image is a loop of symbolic links")
        here = "/"
        for name in directory.split("/"):
            parent, here = here, posixpath.normpath(posixpath.join(here, name))
            if here == "/":
                continue
            entry = self._entries.setdefault(here, _TarEntry(tarfile.DIRTYPE, 0o755))
            if entry.type == tarfile.SYMTYPE:
                here = self._enter(posixpath.join(parent, entry.target), links + 1)
            elif entry.type != tarfile.DIRTYPE:
                raise HarnessError(f"{here} in the image is a file, so nothing can be put below it")
        return here
