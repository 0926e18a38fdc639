"""A pod-scaler like OpenShift CI's. Ids such as PS-33 are in docs/reference/pod-scaler-rules.md."""

from typing import TYPE_CHECKING

from harness import _lazy_names

if TYPE_CHECKING:
    from harness.subjects.podscaler._public import *  # noqa: F403
else:
    __getattr__ = _lazy_names(__name__)
