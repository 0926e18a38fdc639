"""How many healthy pods a PodDisruptionBudget requires."""

from harness.kube.objects import Json


def counts_replicas(spec: Json) -> bool:
    """Whether the budget is measured against its pods' owners, as all but a whole `minAvailable` are."""
    return not isinstance(spec.get("minAvailable"), int)


def desired_healthy(spec: Json, expected: int) -> int:
    if "maxUnavailable" in spec:
        return max(0, expected - _share(spec["maxUnavailable"], expected))
    return _share(spec.get("minAvailable", 0), expected)


def _share(figure: int | str, total: int) -> int:
    """A percentage rounds up, for both kinds of limit."""
    return figure if isinstance(figure, int) else -(-int(figure.removesuffix("%")) * total // 100)
