"""Plain-text output shared by commands and failure messages."""

import re
import sys
from collections.abc import Iterable, Sequence

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# A CI runner obeys a line of its log that starts with `::`, and `##[` anywhere. Azure's is `##vso[`.
_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|##(?:vso)?(?=\[)", re.MULTILINE)


def printable(text: str) -> str:
    """Words from the input can then steer neither a terminal nor a CI runner."""
    return _COMMAND.sub(r"\g<0> ", _CONTROL.sub("?", text))


def progress(message: str) -> None:
    """Say what is going on. Progress goes to stderr so that stdout holds results alone."""
    print(printable(message), file=sys.stderr, flush=True)


def table(rows: Iterable[Sequence[object]]) -> list[str]:
    """Lay out rows of equal length in left-aligned columns."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
