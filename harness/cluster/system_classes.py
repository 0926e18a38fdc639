"""GKE's guard: a pod of a system class is refused in any namespace where no quota covers that class."""

from collections.abc import Callable

from harness.kube.builders import pod, quota
from harness.kube.objects import Json
from harness.kube.transport import ApiError

ADAPTATION = "a quota covers the system classes, which this cluster refuses without one"

_CLASSES = ["system-cluster-critical", "system-node-critical"]


def covering_quota() -> Json:
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": _CLASSES}
    return quota("system-classes", {"pods": "1G"}, spec={"scopeSelector": {"matchExpressions": [scope]}})


def is_guarded(try_creating: Callable[[Json], object]) -> bool:
    """Only if both classes are. Any other refusal is left for the test to meet."""

    def needs_cover(name: str) -> bool:
        try:
            try_creating(pod("probe", priority=name, parked=True))
        except ApiError as error:
            return "insufficient quota to match these scopes" in error.message
        return False

    return all(map(needs_cover, _CLASSES))
