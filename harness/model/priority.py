"""The priority that admission gives a pod."""

import re
from collections.abc import Sequence

from harness.kube.objects import Json, name_of
from harness.kube.pods import priority_of

HIGHEST_USER_PRIORITY = 1_000_000_000

_PLACEHOLDER_NAME = re.compile(r"place-?holder|over-?provision|balloon|headroom|\bpause\b|capacity-reserv")
_PAUSE_IMAGE = re.compile(r"(^|/)pause(-[a-z0-9]+)?([:@][^/]*)?$")


def class_for(spec: Json, classes: Sequence[Json]) -> Json | None:
    """The class that a new pod of this spec would get."""
    name = spec.get("priorityClassName")
    return next(
        (each for each in classes if (name_of(each) == name if name else each.get("globalDefault"))), None
    )


def is_placeholder(pod: Json) -> bool:
    """A pod that holds spare capacity, and is meant to be preempted."""
    idle = all(_PAUSE_IMAGE.search(each.get("image", "")) for each in pod["spec"]["containers"])
    names = f"{name_of(pod)} {pod['spec'].get('priorityClassName', '')}"
    return priority_of(pod) < 0 and (idle or bool(_PLACEHOLDER_NAME.search(names)))
