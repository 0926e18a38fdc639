"""Bytes in, documents out, each able to say on which line a key is."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import yaml

from harness.documents.builder import MAX_DEPTH, Builder, Lines, Malformed
from harness.errors import HarnessError

MAX_BYTES = 128 * 2**20

_SPACE = re.compile(r"\s*")
_TEMPLATE = re.compile(r"^[^#\n]*?(\{\{|\{%)", re.MULTILINE)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")


class _Text:
    """The text behind some documents. Lines are found by reading it again, and only when one is asked for."""

    def __init__(self, text: str, first_line: int = 1) -> None:
        self._text = text
        self._first_line = first_line

    @cached_property
    def _index(self) -> tuple[list[Any], Lines]:
        lines: Lines = {}
        try:
            return [value for value, _ in Builder(self._text, lines).documents()], lines
        except (yaml.YAMLError, Malformed):  # the rare JSON that is not YAML
            return [], lines

    def line(self, position: int, keys: tuple[str | int, ...]) -> int | None:
        values, lines = self._index
        value, found = values[position] if values else None, None
        for key in keys:
            known = lines.get(id(value), (None, {}))[1]
            if key not in known:
                break
            value, found = value[key], known[key] + self._first_line - 1  # type: ignore[index]
        return found


@dataclass(frozen=True)
class Document:
    value: Any
    source: str
    line: int
    _text: _Text = field(repr=False, compare=False)
    _position: int = field(repr=False, compare=False)
    _path: tuple[str | int, ...] = field(default=(), repr=False, compare=False)

    def where(self, *keys: str | int) -> str:
        """`file:line` of the key at this path, or of its nearest ancestor that is written down."""
        path = self._path + keys
        return f"{self.source}:{(path and self._text.line(self._position, path)) or self.line}"

    def error(self, problem: str, *keys: str | int) -> HarnessError:
        return HarnessError(f"{self.where(*keys)}: {problem}")

    def part(self, *keys: str | int) -> "Document":
        """What lies at this path, such as an item of a List, as a document of its own."""
        value = self.value
        for key in keys:
            value = value[key]
        return Document(value, self.source, self.line, self._text, self._position, self._path + keys)


def read_documents(path: Path | str) -> list[Document]:
    """The documents of a file that are not empty. Whatever is wrong with it is a HarnessError."""
    try:
        with Path(path).open("rb") as stream:
            return read_stream(stream, str(path))
    except OSError as error:
        raise HarnessError(f"cannot read {path}: {error.strerror}") from None


def read_stream(stream: IO[bytes], source: str) -> list[Document]:
    chunks, size = [], 0
    while size <= MAX_BYTES and (chunk := stream.read(2**20)):
        chunks.append(chunk)
        size += len(chunk)
    return parse_documents(b"".join(chunks), source)


def parse_documents(content: bytes | str, source: str) -> list[Document]:
    """`source` names the content in messages."""
    if len(content) > MAX_BYTES:
        raise HarnessError(f"{source}: larger than the limit of {MAX_BYTES // 2**20} MiB")
    text = content if isinstance(content, str) else _decode(content, source)
    # Files that were joined with `cat` have a byte order mark at the start of each.
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\n\ufeff", "\n")
    documents = _json_documents(text, source) or _yaml_documents(text, source)
    return [document for document in documents if document.value is not None]


def _decode(content: bytes, source: str) -> str:
    try:
        return content.decode(json.detect_encoding(content))  # YAML has the same encodings as JSON
    except UnicodeDecodeError as error:
        line, encoding = error.object.count(b"\n", 0, error.start) + 1, error.encoding.upper()
        raise HarnessError(f"{source}:{line}: not {encoding} text; save the file as UTF-8") from None


def _json_documents(text: str, source: str) -> list[Document]:
    """One JSON value, or several in a row as jq writes them. Empty if the YAML reader must judge the text."""
    if not text.lstrip().startswith(("{", "[")):
        return []
    try:
        return list(_json_values(text, source))
    except (ValueError, RecursionError):
        return []


def _json_values(text: str, source: str) -> Iterator[Document]:
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=str)
    previous = end = 0
    line = 1
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line += text.count("\n", previous, start)
        value, end = decoder.raw_decode(text, start)
        _check_depth(value)
        yield Document(value, source, line, _Text(text[start:end], line), 0)
        previous = start


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("a repeated key")
    return mapping


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        parts = (part for each in level for part in (each.values() if isinstance(each, dict) else each))
        level = [part for part in parts if isinstance(part, dict | list)]
    if level:
        raise ValueError("too deep")


def _yaml_documents(text: str, source: str) -> list[Document]:
    shared = _Text(text)
    try:
        found = enumerate(Builder(text).documents())
        return [Document(value, source, line, shared, position) for position, (value, line) in found]
    except Malformed as error:
        line, problem = error.line, str(error)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = f"not valid YAML or JSON: {error.problem} {error.context or ''}".rstrip()
        problem += _invisible_cause("".join(text.split("\n", line)[max(line - 2, 0) : line]))
    except (yaml.YAMLError, UnicodeError):
        character = _UNPRINTABLE.search(text)
        line = text.count("\n", 0, character.start()) + 1 if character else 1
        problem = "holds a character that YAML does not allow; is this a text file?"
    raise HarnessError(f"{source}:{_blame_template(text, line) or f'{line}: {problem}'}")


def _invisible_cause(lines: str) -> str:
    if "\u00a0" in lines:
        return "; there is a non-breaking space here, as from a web page"
    return "; indent with spaces, not tabs" if "\t" in lines else ""


def _blame_template(text: str, line: int) -> str | None:
    """A parser often trips a line or two after the template action that is the real cause."""
    first = max(line - 3, 0)
    nearby = "\n".join(text.split("\n", line)[first:line])
    if not (action := _TEMPLATE.search(nearby)):
        return None
    at = first + 1 + nearby.count("\n", 0, action.start())
    return f"{at}: this is an unrendered template; render it first, for example with `helm template`"
