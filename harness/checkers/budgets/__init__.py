"""No eviction overspends a disruption budget. Health is counted from the pods, not read from the status."""

from harness.checkers.budgets.checker import Budgets

__all__ = ["Budgets"]
