"""Counts and lists as a report says them."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(words: Iterable[str], *, most: int = 6) -> str:
    """`a, b and c`, cut short where there are many."""
    every = list(dict.fromkeys(words))
    if len(every) > most:
        every[most - 1 :] = [f"{len(every) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(every[:-1]), *every[-1:]]))
