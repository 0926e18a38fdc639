"""What the disruption controller works out for a PodDisruptionBudget."""

from collections.abc import Callable

from harness.kube.objects import Json
from harness.kube.quantity import share


def counts_replicas(spec: Json) -> bool:
    """Whether the budget is measured against the replicas of its pods' owners."""
    return "maxUnavailable" in spec or isinstance(spec.get("minAvailable"), str)


def expected_pods(spec: Json, selected: int, replicas: Callable[[], int]) -> int:
    """A budget with neither limit expects none."""
    if counts_replicas(spec):
        return replicas()
    return selected if "minAvailable" in spec else 0


def desired_healthy(spec: Json, expected: int) -> int:
    """A percentage rounds up, for both kinds of limit."""
    if "maxUnavailable" in spec:
        return max(0, expected - share(spec["maxUnavailable"], expected))
    return share(spec.get("minAvailable", 0), expected)


def disruptions_allowed(spec: Json, expected: int, healthy: int) -> int:
    """A budget that expects no pods allows nothing."""
    return max(0, healthy - desired_healthy(spec, expected)) if expected else 0
