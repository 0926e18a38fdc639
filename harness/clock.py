"""Deadlines that stretch on slow machines."""

import math
import os

from harness.errors import HarnessError

_SCALE_VARIABLE = "KUBE_HARNESS_TIME_SCALE"


def scaled(seconds: float) -> float:
    """Stretch a deadline by KUBE_HARNESS_TIME_SCALE. Never use this on a duration that is being checked."""
    text = os.environ.get(_SCALE_VARIABLE) or "1"
    try:
        scale = float(text)
    except ValueError:
        scale = math.nan
    if not 0 < scale < math.inf:
        raise HarnessError(f"{_SCALE_VARIABLE} must be a positive number such as 2, not {text!r}")
    return seconds * scale
