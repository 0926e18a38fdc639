"""Promises that every history must keep, one to a module."""

from harness.checkers.core.checker import Checker
from harness.checkers.core.order import Moment
from harness.checkers.core.run import check
from harness.findings import Finding

__all__ = ["Checker", "Finding", "Moment", "check"]
