"""Plain-text output shared by commands and failure messages."""

import sys
from collections.abc import Iterable, Sequence


def progress(message: str) -> None:
    """Say what is going on. Progress goes to stderr so that stdout holds results alone."""
    print(message, file=sys.stderr, flush=True)


def table(rows: Iterable[Sequence[object]]) -> list[str]:
    """Lay out rows of equal length in left-aligned columns."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
