"""What an operator would configure."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from harness.subjects.armada.credentials import Credentials
from harness.subjects.armada.scheduler.model import PriorityClass

DEFAULT_CLASS = "armada-default"
STOCK_CLASSES = (
    PriorityClass(DEFAULT_CLASS, 1000, preemptible=False),
    PriorityClass("armada-preemptible", 1000, preemptible=True),
)
# Armada ships no class above the stock ones, and urgency needs one.
URGENT_CLASS = PriorityClass("armada-urgent", 2000, preemptible=False)

POOL = "default"
CLUSTER_ID = "kube-harness"


@dataclass(frozen=True, kw_only=True)
class Settings:
    classes: Mapping[str, PriorityClass] = field(
        default_factory=lambda: {each.name: each for each in (*STOCK_CLASSES, URGENT_CLASS)}
    )
    class_override: str | None = DEFAULT_CLASS  # for pods: "" clears their class, and None keeps the job's
    protected_fraction: Fraction = Fraction(1)  # of its share, up to which a queue loses nothing
    round_seconds: float = 0.1
    queue_cache_seconds: float = 0.0  # a new queue looks absent until the cache is next renewed
    administrator: Credentials | None = None  # without one, anonymous callers may do everything
    guest: Credentials | None = None  # may do only what a queue grants
