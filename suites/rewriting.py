"""Noticing that something else sets pods' resources: GKE Autopilot, a sidecar injector or a policy engine."""

import pytest

from harness import Unsupported, pod

needs_exact_requests = pytest.mark.usefixtures("exact_requests")

# Canonical quantities, with a request beside each limit, so that Kubernetes itself has nothing to change.
_PROBES = [
    {},
    {"requests": {"cpu": "1m", "memory": "1Mi", "ephemeral-storage": "1Mi"}},
    {"requests": {"cpu": "2", "memory": "2Gi"}, "limits": {"cpu": "3", "memory": "3Gi"}},
]


def skip_if_requests_are_rewritten(namespace):
    """The namespace must have no LimitRange or quota of the test's yet."""
    for resources in _PROBES:
        spec = namespace.create(pod("probe", parked=True, **resources), dry_run=True)["spec"]
        holders = [*spec["containers"], *spec.get("initContainers", ()), spec]
        given = [one["resources"] for one in holders if one.get("resources")]
        if given != ([resources] if resources else []):
            raise Unsupported(
                "this cluster rewrites the resources of pods, and the test depends on exact amounts: "
                f"a pod with {_words([resources])} was given {_words(given)}"
            )


def _words(every):
    amounts = [
        f"{side}.{name}={amount}"
        for resources in every
        for side in ("requests", "limits")
        for name, amount in resources.get(side, {}).items()
    ]
    return ", ".join(amounts) or "none"
