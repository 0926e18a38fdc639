"""How many healthy pods a PodDisruptionBudget requires."""

from harness.kube.objects import Json
from harness.kube.quantity import share


def counts_replicas(spec: Json) -> bool:
    """Whether the budget is measured against its pods' owners, as all but a whole `minAvailable` are."""
    return not isinstance(spec.get("minAvailable"), int)


def desired_healthy(spec: Json, expected: int) -> int:
    """A percentage rounds up, for both kinds of limit."""
    if "maxUnavailable" in spec:
        return max(0, expected - share(spec["maxUnavailable"], expected))
    return share(spec.get("minAvailable", 0), expected)
