"""The priority that admission gives a pod."""

from collections.abc import Sequence

from harness.kube.objects import Json, name_of

HIGHEST_USER_PRIORITY = 1_000_000_000


def class_for(spec: Json, classes: Sequence[Json]) -> Json | None:
    """The class that a new pod of this spec would get."""
    name = spec.get("priorityClassName")
    return next(
        (each for each in classes if (name_of(each) == name if name else each.get("globalDefault"))), None
    )
