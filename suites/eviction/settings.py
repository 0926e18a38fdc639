"""What the tests expect of a kubelet's settings.

A node is held to its own settings where it has usable ones. Where it has none, it is held to those of the
default profile, so that switching eviction off fails the tests and does not excuse them.
"""

import re
from datetime import datetime

from harness.cluster.kubelet import SIGNALS, threshold_amount
from harness.providers.profile import load_profile

LONGEST_TRANSITION_SECONDS = 30
_UNITS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


def expected_threshold(name, level):
    default = load_profile("default").kubelet.config()["evictionHard"][SIGNALS[name]]
    return level.threshold or threshold_amount(default, level.capacity)


def transition_period(kubelet):
    return seconds(kubelet.config["evictionPressureTransitionPeriod"])


def soft_grace_period(kubelet):
    return seconds(kubelet.config["evictionSoftGracePeriod"]["memory.available"])


def has_soft_threshold(kubelet):
    return "memory.available" in kubelet.config.get("evictionSoft", {})


def reserved_memory(kubelet):
    reservations = (
        kubelet.config.get(owner, {}).get("memory") for owner in ("kubeReserved", "systemReserved")
    )
    return sum(threshold_amount(amount, 0) or 0 for amount in reservations)


def seconds(duration):
    """A duration as Go writes it, such as 1m30s."""
    return sum(float(count) * _UNITS[unit] for count, unit in re.findall(r"([\d.]+)(ms|h|m|s)", duration))


def seconds_between(earlier, later):
    """Timestamps are cut to the second, so the true figure is within one of this."""
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()
