"""A statement about the cluster that a state bears out or does not."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from harness.history.state import State
from harness.kube.objects import Json


class Observation(NamedTuple):
    """What a condition saw in one state, and whether it holds there."""

    holds: bool
    saw: str
    impossible: bool = False  # it does not hold, and never will
    patience: float | None = None  # the cluster has said no; if that stands for so many seconds, it is final
    deleted: bool = False  # it was read from the last sight of an object that is gone


@dataclass(frozen=True)
class Condition:
    """`expected` is in words, and `observe` gives an `Observation` of a `State`. A failure shows the events
    of the objects that it is `about`.
    """

    expected: str
    observe: Callable[[State], Observation]
    about: tuple[Json, ...] = ()

    def __and__(self, other: "Condition") -> "Condition":
        def observe(state: State) -> Observation:
            both = [self.observe(state), other.observe(state)]
            unmet = [seen for seen in both if not seen.holds]
            if not unmet:
                saw = "; ".join(seen.saw for seen in both)
                return Observation(True, saw, deleted=any(seen.deleted for seen in both))
            return max(unmet, key=lambda seen: (seen.impossible, seen.patience is not None))

        return Condition(f"{self.expected}, and {other.expected}", observe, self.about + other.about)

    def __bool__(self) -> NoReturn:
        # `assert running(pod)` would pass whatever the pod did, and `a and b` would drop `a`.
        raise TypeError(
            f"a condition has no truth of its own: pass it to `expect`, or join two with & ({self.expected})"
        )
