"""The two resources that are scaled. Amounts are whole millicores and whole bytes."""

import math
from functools import lru_cache
from typing import Literal, NamedTuple

from harness.errors import HarnessError
from harness.kube.quantity import parse_quantity

Resource = Literal["cpu", "memory"]
Side = Literal["requests", "limits"]

RESOURCES: tuple[Resource, ...] = ("cpu", "memory")
SIDES: tuple[Side, ...] = ("requests", "limits")

# Prometheus reports cores and bytes.
AMOUNT_PER_SAMPLE: dict[Resource, int] = {"cpu": 1000, "memory": 1}
FLOOR: dict[Resource, int] = {"cpu": 10, "memory": 2**20}


class Field(NamedTuple):
    side: Side
    resource: Resource


CPU_REQUEST = Field("requests", "cpu")
MEMORY_REQUEST = Field("requests", "memory")
CPU_LIMIT = Field("limits", "cpu")
MEMORY_LIMIT = Field("limits", "memory")
FIELDS = (CPU_REQUEST, MEMORY_REQUEST, CPU_LIMIT, MEMORY_LIMIT)

_BINARY_UNITS = (("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))


@lru_cache(maxsize=4096, typed=True)
def amount(resource: Resource, text: str | float) -> int:
    """A quantity as an amount, rounded up as Kubernetes does. Raises ValueError."""
    try:
        return math.ceil(parse_quantity(text) * AMOUNT_PER_SAMPLE[resource])
    except HarnessError as error:
        raise ValueError(str(error)) from None


def approximately(resource: Resource, amount: int) -> float:
    """Cores or bytes, to the same last bit as in Kubernetes' library. That bit can cost a millicore."""
    return amount * 0.001 if resource == "cpu" else amount


@lru_cache(maxsize=4096)
def spelled(resource: Resource, amount: int) -> str:
    """An amount as the quantity that means exactly that."""
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if amount and not amount % 1024:
        for suffix, size in _BINARY_UNITS:
            if not amount % size:
                return f"{amount // size}{suffix}"
    return str(amount)
