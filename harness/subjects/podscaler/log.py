"""One line an event on stderr, with the member names of the original's logs (PS-51).

The `logging` module would cost more than the rest of an admission.
"""

import asyncio
import logging
import sys
import time
from collections import deque
from contextlib import suppress
from functools import lru_cache

import orjson

LEVELS = {"trace": 0, "debug": 1, "info": 2, "warn": 3, "warning": 3, "error": 4, "fatal": 5, "panic": 6}

_threshold = LEVELS["debug"]
_style = "json"
_waiting: deque[dict[str, object]] = deque()


def configure(level: str, style: str) -> None:
    global _threshold, _style
    _threshold, _style = LEVELS[level], style


def adopt_libraries() -> None:
    """Make libraries complain in the same format, so that every line can be parsed."""
    logging.basicConfig(handlers=[_LibraryHandler()], level=logging.WARNING, force=True)


def write(level: str, message: str, members: dict[str, object]) -> None:
    """In the event loop, lines wait until the answer that is being worked on has gone out."""
    if LEVELS[level] < _threshold:
        return
    _waiting.append({"time": _timestamp(int(time.time())), "level": level, "msg": message, **members})
    try:
        asyncio.get_running_loop().call_soon(_flush)
    except RuntimeError:
        _flush()


def _flush() -> None:
    lines = []
    with suppress(IndexError):
        while True:
            lines.append(_line(_waiting.popleft()))
    with suppress(OSError):  # a full disk must not stop admissions
        sys.stderr.write("".join(lines))


def _line(entry: dict[str, object]) -> str:
    if _style == "json":
        return orjson.dumps(entry, default=str).decode() + "\n"
    words = (f"{name}={orjson.dumps(value, default=str).decode()}" for name, value in entry.items())
    return " ".join(words) + "\n"


def info(message: str, **members: object) -> None:
    write("info", message, members)


def warning(message: str, **members: object) -> None:
    write("warning", message, members)


def error(message: str, **members: object) -> None:
    write("error", message, members)


def cause(error: BaseException) -> str:
    """An exception in words. A time-out has none of its own."""
    return str(error) or type(error).__name__


@lru_cache(maxsize=1)
def _timestamp(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = "error" if record.levelno >= logging.ERROR else "warning"
        write(level, self.format(record), {"logger": record.name})
