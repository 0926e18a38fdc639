"""Resource quantities such as `500m` and `1.5Gi`, as exact fractions."""

import math
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import lru_cache

from harness.errors import HarnessError

Quantity = str | int | float
Amounts = dict[str, Fraction]

_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_GRAMMAR = re.compile(
    r"([+-]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40}))(?:([KMGTPE]i)|[eE]([+-]?\d{1,2})|([numkMGTPE]?))",
    re.ASCII,
)


@lru_cache(maxsize=4096, typed=True)
def parse_quantity(quantity: Quantity) -> Fraction:
    """The amount in base units: cores, bytes or a count."""
    match = _GRAMMAR.fullmatch(str(quantity))
    if not match:
        raise HarnessError(
            f"{quantity!r} is not a quantity: write a number and a unit, as in 500m, 2 or 1.5Gi"
        )
    number, binary, exponent, decimal = match.groups()
    if binary:
        return Fraction(number) * (1 << _BINARY[binary])
    return Fraction(number) * Fraction(10) ** (int(exponent) if exponent else _DECIMAL[decimal])


def parse_amounts(quantities: Mapping[str, Quantity] | None) -> Amounts:
    return {resource: parse_quantity(quantity) for resource, quantity in (quantities or {}).items()}


def format_quantity(amount: Fraction | int, resource: str = "") -> str:
    """The amount as a person would write it for that resource, to the nearest thousandth above."""
    if amount.denominator != 1:
        return f"{math.ceil(amount * 1000)}m"
    if amount and any(word in resource for word in ("memory", "storage", "hugepages")):
        for suffix, bits in reversed(_BINARY.items()):
            if amount % (1 << bits) == 0:
                return f"{amount // (1 << bits)}{suffix}"
    return str(amount)


def mebibytes(count: float | Fraction) -> str:
    """Measured bytes, rounded for a message."""
    return f"{round(count / (1 << 20))}Mi"


def share(amount: int | str, whole: int, rounded: Callable[[Fraction], int] = math.ceil) -> int:
    """A count, or a percentage of the whole."""
    return amount if isinstance(amount, int) else rounded(Fraction(int(amount.rstrip("%")) * whole, 100))
