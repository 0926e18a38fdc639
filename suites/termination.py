"""Pods that stay in their grace period for as long as a test needs to look at them."""

from harness import ignore_sigterm, scaled

# No longer than need be: a kubelet waits out a grace period that has begun, even after the test has ended.
# Not 30, so that it cannot be mistaken for the default.
GRACE = round(scaled(35))


def slow_to_terminate(*does):
    """Options for a pod builder."""
    return {"does": [ignore_sigterm(), *does], "grace": GRACE}
