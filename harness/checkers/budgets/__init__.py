"""No eviction overspends a disruption budget. Health is counted from the pods, not read from the status.

A pod that became unready within a lag excuses an eviction that the budget's status booked. An eviction is
inconclusive if the budget is younger than a request in flight, did not book it, or counts an unrecorded
owner.
"""

from harness.checkers.budgets.checker import Budgets

__all__ = ["Budgets"]
