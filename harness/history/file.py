"""The history file: a header line, one line of JSON for each record, and an end line."""

import codecs
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

import orjson

from harness.errors import HarnessError
from harness.history.record import OBJECT_TYPES, Record
from harness.kube.objects import Json
from harness.kube.resources import EVERY_KIND

_FORMAT = "kube-harness-history"
_VERSION = 1
_MAX_LINE_BYTES = 16 << 20  # etcd stores no object above 1.5 MiB


@dataclass(frozen=True)
class History:
    """Records in the order of their arrival, which can be walked any number of times.

    `about` holds `title`, `provider`, `kubernetes`, `simulated` and `scope`. The scope is `cluster`, or
    `namespaces` when namespaced kinds were watched only in the test's own.
    """

    records: Iterable[Record]
    about: Json = field(default_factory=dict)
    started: float = 0.0  # the Unix time at which `at` was zero

    def __iter__(self) -> Iterator[Record]:
        return iter(self.records)


class HistoryWriter:
    """Appends records as they come, so that a killed run leaves a history that opens."""

    def __init__(self, path: Path, about: Json, *, started: float | None = None) -> None:
        self.about = about
        self.started = time.time() if started is None else started
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("wb")
        except OSError as error:
            raise HarnessError(f"cannot write the history {path}: {error.strerror}") from error
        self._write([{"format": _FORMAT, "version": _VERSION, "started": self.started, "about": about}])

    def append(self, records: Iterable[Record]) -> None:
        self._write(
            {"at": at, "type": type_, "kind": kind, "body": body} for at, type_, kind, body in records
        )

    def finish(self, at: float) -> None:
        self._write([{"at": at, "type": "end"}])
        self._file.close()

    def _write(self, lines: Iterable[Json]) -> None:
        self._file.write(b"".join(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE) for line in lines))
        self._file.flush()


def open_history(path: Path, *, growing_to: int | None = None) -> History:
    """A stored history, read from disk as it is walked. One that was cut short ends in a gap.

    `growing_to` is for a history still being written: it gives that many records, and no such gap.
    """
    with _open(path) as file:
        header = _header(path, file.readline(_MAX_LINE_BYTES))
    return History(_StoredRecords(path, growing_to), header["about"], header["started"])


@dataclass(frozen=True)
class _StoredRecords:
    path: Path
    count: int | None

    def __iter__(self) -> Iterator[Record]:
        at = 0.0
        given = 0
        with _open(self.path) as file:
            lines = enumerate(iter(partial(file.readline, _MAX_LINE_BYTES), b""), start=1)
            next(lines, None)
            for number, line in lines:
                if given == self.count:
                    return
                try:
                    entry = orjson.loads(line)
                    if entry["type"] == "end":
                        self._refuse_more(lines)
                        return
                    record = _record(entry)
                except (ValueError, KeyError, TypeError) as error:
                    if line.isspace():
                        continue
                    if len(line) == _MAX_LINE_BYTES:
                        raise HarnessError(f"{self.path}:{number}: the line is longer than 16 MiB") from None
                    if not line.endswith(b"\n"):
                        break
                    cause = (
                        f"it lacks {error}" if isinstance(error, KeyError) else getattr(error, "msg", error)
                    )
                    raise HarnessError(f"{self.path}:{number}: corrupt record: {cause}") from None
                at = record.at
                given += 1
                yield record
        if given != self.count:
            yield Record(at, "gap", EVERY_KIND, {"since": at, "reason": "the history was cut short"})

    def _refuse_more(self, lines: Iterator[tuple[int, bytes]]) -> None:
        for number, line in lines:
            if not line.isspace():
                raise HarnessError(f"{self.path}:{number}: text after the end; keep one history to a file")


def _open(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise HarnessError(f"cannot read the history {path}: {error.strerror}") from error


def _header(path: Path, line: bytes) -> Json:
    if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise HarnessError(f"{path} was saved as UTF-16; save it as UTF-8")
    try:
        header = orjson.loads(line.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError:
        header = None
    match header:
        case {"format": name, "version": int(version)} if name == _FORMAT and version > _VERSION:
            raise HarnessError(
                f"{path} is in history format {version}, which is newer than this kube-harness reads "
                f"({_VERSION}); upgrade kube-harness"
            )
        case {"format": name, "version": 1, "started": float() | int(), "about": dict()} if name == _FORMAT:
            return dict(header)
    raise HarnessError(f"{path}:1: not a kube-harness history: the header line is missing or damaged")


def _record(entry: Json) -> Record:
    record = Record(entry["at"], entry["type"], entry["kind"], entry["body"])
    if not (
        isinstance(record.at, float | int) and isinstance(record.kind, str) and isinstance(record.body, dict)
    ):
        raise ValueError("`at` must be a number, `kind` a string and `body` an object")
    if record.type in OBJECT_TYPES:
        metadata = record.body["metadata"]
        if not (metadata["uid"] and metadata["name"] and str(metadata["resourceVersion"]).isdecimal()):
            raise ValueError("the object needs a uid, a name and a numeric resourceVersion")
    elif record.type not in ("gap", "note"):
        raise ValueError(f"unknown type {record.type!r}")
    return record
