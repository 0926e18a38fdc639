"""Kubernetes as plain JSON: transport, quantities, selectors and object builders."""

import importlib
from typing import TYPE_CHECKING

from harness.kube.objects import Json

__all__ = ["Api", "ApiError", "Json", "Unreachable"]

if TYPE_CHECKING:
    from harness.kube.api import Api
    from harness.kube.transport import ApiError, Unreachable
else:

    def __getattr__(name):
        """The transport is slow to import, and a webhook's server wants only quantities."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{'api' if name == 'Api' else 'transport'}"), name)
