"""Admitted pods never sum past a quota's ceiling. Neither figure is taken from its status."""

from harness.checkers.quota.checker import Quota

__all__ = ["Quota"]
