"""One resource of one quota: what its pods add up to, beside what its status says.

The status sets no ceiling and no sum here. It is evidence of what admission and the controller had seen.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import Timeline

NOTHING = Fraction()


@dataclass
class Line:
    ceiling: Fraction  # in the spec
    lagging: Timeline[Fraction]  # the same, or a higher one of before that the status has yet to drop
    total: Fraction  # what the pods really add up to
    booked: Fraction = NOTHING  # what `status.used` says
    adopted: Fraction | None = None  # the last ceiling that the controller copied to the status
    lowered: float = -math.inf  # when the spec went below that
    published: float = math.inf  # when the status first had a ceiling, without which admission ignores it
    enforced: bool = False  # admission has been seen to charge it
    prepaid: Fraction = NOTHING  # charges whose pods are still to come
    charged: float = -math.inf
    lost: Fraction = NOTHING  # charges that a recount wiped out, with evidence of its cause
    doubtful: Fraction = NOTHING  # usage that lag may have kept off the books, with no such evidence
    recounted: float = -math.inf

    def set_ceiling(self, spec: Fraction, status: Fraction | None, now: Moment, memory: float) -> None:
        if status == spec:
            self.adopted = spec
        elif self.adopted is not None and spec < self.adopted <= self.ceiling:
            self.lowered = now.at
        self.ceiling = spec
        highest = max(spec, status) if status is not None and status == self.adopted else spec
        if highest != self.lagging.latest:
            self.lagging.add(now, highest, memory)

    def rebook(self, booked: Fraction, now: Moment, memory: float) -> bool:
        """Take in a new `status.used`, and say whether it fell, as only a recount makes it."""
        change, self.booked = booked - self.booked, booked
        if now.at > self.charged + memory:
            self.prepaid = NOTHING
        if change > 0:
            self.enforced |= booked > self.total  # only admission books a pod before it is stored
            self.prepaid, self.charged = self.prepaid + change, now.at
        elif change < 0:
            self.lost, self.doubtful, self.recounted = NOTHING, NOTHING, now.at
        return change < 0

    @property
    def missing(self) -> Fraction:
        """What the books lack of the pods that are there or on their way."""
        return max(self.total + self.prepaid - self.booked, NOTHING)

    def post(self, change: Fraction, now: Moment, lag: float) -> None:
        """Take in a change of the pods' usage."""
        if (self.lost or self.doubtful) and now.at > self.recounted + lag:
            self.lost, self.doubtful = min(self.lost, self.missing), min(self.doubtful, self.missing)
        self.total += change

    def redeem(self, change: Fraction, now: Moment, memory: float) -> bool:
        """Whether admission had charged for a pod that has just been stored."""
        paid = self.prepaid >= change and now.at <= self.charged + memory
        self.prepaid = max(self.prepaid - change, NOTHING)
        return paid
