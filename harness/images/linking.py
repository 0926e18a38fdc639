"""What a Linux program needs beside itself in order to start."""

import os
import re
import struct
import subprocess
from collections.abc import Sequence
from pathlib import Path

from harness.errors import HarnessError

_ELF64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_PT_INTERP = 3


def needed_files(binary: Path, library_path: Sequence[Path] = ()) -> dict[str, Path]:
    """The loader and shared libraries of a binary, by the path that each must have in an image."""
    files = {}
    # Some Go programs name a loader though they link nothing, and ldd calls those static.
    if loader := _loader(binary):
        files[loader] = Path(loader)
    if libraries := _libraries(binary, library_path):
        # The machine's loader, which is the one copied, always searches the directory that it lives in.
        searched = Path(loader or _loader(Path("/bin/sh")) or "/lib/ld.so").resolve().parent
        files |= {str(searched / name): library for name, library in libraries.items()}
    return files


def _loader(binary: Path) -> str | None:
    with binary.open("rb") as elf:
        header = elf.read(64)
        if not header.startswith(_ELF64_LITTLE_ENDIAN):
            raise HarnessError(f"{binary} is not a 64-bit Linux program")
        table, entry_size, entries = struct.unpack_from("<Q14xHH", header, 32)
        for index in range(entries):
            elf.seek(table + index * entry_size)
            kind, offset, size = struct.unpack("<I4xQ16xQ", elf.read(40))
            if kind == _PT_INTERP:
                elf.seek(offset)
                return elf.read(size).rstrip(b"\0").decode()
    return None


def _libraries(binary: Path, library_path: Sequence[Path]) -> dict[str, Path]:
    environment = {"PATH": os.defpath, "LD_LIBRARY_PATH": os.pathsep.join(map(str, library_path))}
    listing = subprocess.run(["ldd", binary], env=environment, capture_output=True, text=True).stdout
    if missing := re.findall(r"(\S+) => not found", listing):
        raise HarnessError(f"{binary} needs {', '.join(missing)}, which this machine does not have")
    return {name: Path(path) for name, path in re.findall(r"^\t([^/\s]+) => (.+) \(0x", listing, re.M)}
