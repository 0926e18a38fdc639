"""Counts, lists, times and sizes as reports and pages say them."""

from collections.abc import Iterable


def moment(seconds: float) -> str:
    return f"+{seconds:.1f}s"


def length(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s"


def duration(seconds: int) -> str:
    """In the largest unit that is exact: a setting, not a measurement."""
    unit, name = next(
        each for each in ((3600, "hour"), (60, "minute"), (1, "second")) if not seconds % each[0]
    )
    return counted(seconds // unit, name)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(amount: float) -> str:
    return f"{amount / 2**30:.1f}Gi" if amount >= 2**30 else f"{amount / 2**20:.0f}Mi"


def listed(words: Iterable[str], *, most: int = 6) -> str:
    """`a, b and c`, cut short where there are many."""
    every = list(dict.fromkeys(words))
    if len(every) > most:
        every[most - 1 :] = [f"{len(every) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(every[:-1]), *every[-1:]]))


def shorten(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 1].rstrip() + "…"
