"""Promises that every history must keep, one to a module."""

from harness.checkers.core.checker import Checker
from harness.checkers.core.finding import Finding
from harness.checkers.core.order import Moment
from harness.checkers.core.run import check

__all__ = ["Checker", "Finding", "Moment", "check"]
