"""Changing a running pod's requests in place."""

from harness import has, parse_quantity, pod, that
from suites.objects import dig, name_of

DEFERRED, INFEASIBLE = "Deferred", "Infeasible"
# Before 1.34 a kubelet looks at a deferred resize again only when it next syncs the pod.
SYNC_SECONDS = 120


def resize(namespace, target, **requests):
    resources = {"requests": {name: str(amount) for name, amount in requests.items()}}
    change = {"spec": {"containers": [{"name": "main", "resources": resources}]}}
    return namespace.patch(target, change, subresource="resize", style="strategic")


def expect_no_resizing(namespace, expect):
    """All that a version without the feature promises."""
    fixed = namespace.create(pod("fixed", requests={"memory": "20Mi"}, parked=True))
    with expect.refused(404):
        resize(namespace, fixed, memory="40Mi")


def granted(target, **requests):
    """The kubelet reports that the container runs with these requests."""

    def holds(state):
        statuses = dig(state.current(target), "status", "containerStatuses") or [{}]
        running_with = dig(statuses[0], "resources", "requests") or {}
        return all(
            parse_quantity(running_with.get(name, 0)) == parse_quantity(amount)
            for name, amount in requests.items()
        )

    return that(f"{name_of(target)} runs with requests of {requests}", holds, target)


def held_back(target, reason):
    return has(target, status={"conditions": [{"type": "PodResizePending", "reason": reason}]})
