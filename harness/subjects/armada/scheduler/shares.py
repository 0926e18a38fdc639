"""Each queue's fair share of the pool."""

from collections.abc import Mapping
from fractions import Fraction

from harness.subjects.armada.scheduler.model import Resources

_PASSES = 10
_NEGLIGIBLE = Fraction(1, 100)


def demand_of(requests: Resources, pool: Resources) -> Fraction:
    """Of an empty pool, every queue wants all."""
    return requests.share_of(pool) if any(pool.amounts) else Fraction(1)


def fair_shares(weights: Mapping[str, Fraction], demands: Mapping[str, Fraction]) -> dict[str, Fraction]:
    """The usage up to which each queue is safe: the larger of its plain and its adjusted share."""
    total = sum(weights.values())
    adjusted = adjusted_shares(weights, demands)
    return {queue: max(weight / total, adjusted[queue]) for queue, weight in weights.items()}


def adjusted_shares(weights: Mapping[str, Fraction], demands: Mapping[str, Fraction]) -> dict[str, Fraction]:
    """Split the pool by weight, handing what a queue has no use for to those that want more."""
    shares = dict.fromkeys(weights, Fraction(0))
    spare = Fraction(1)
    for _ in range(_PASSES):
        hungry = [queue for queue in weights if shares[queue] < demands[queue]]
        if not hungry or spare <= _NEGLIGIBLE:
            break
        per_weight = spare / sum(weights[queue] for queue in hungry)
        for queue in hungry:
            shares[queue] = min(demands[queue], shares[queue] + per_weight * weights[queue])
        spare = 1 - sum(shares.values(), Fraction(0))
    return shares
