"""Waiting on a history: conditions, and the expectations that judge them."""

from harness.expect.condition import Condition, Observation
from harness.expect.expectations import Expect
from harness.expect.failure import ExpectationFailed

__all__ = ["Condition", "Expect", "ExpectationFailed", "Observation"]
