"""Times, sizes and counts as the page says them."""

from collections.abc import Iterable


def moment(seconds: float) -> str:
    return f"+{seconds:.1f}s"


def length(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(amount: float) -> str:
    return f"{amount / 2**30:.1f}Gi" if amount >= 2**30 else f"{amount / 2**20:.0f}Mi"


def some_of(names: Iterable[str], shown: int = 2) -> str:
    distinct = list(dict.fromkeys(names))
    if len(distinct) > shown + 1:
        return f"{', '.join(distinct[:shown])} and {len(distinct) - shown} more"
    return " and ".join(filter(None, [", ".join(distinct[:-1]), *distinct[-1:]]))


def shorten(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 1].rstrip() + "…"
