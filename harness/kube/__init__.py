"""Kubernetes as plain JSON: transport, quantities, selectors and object builders."""

from harness.kube.api import Api
from harness.kube.objects import Json
from harness.kube.transport import ApiError, Unreachable

__all__ = ["Api", "ApiError", "Json", "Unreachable"]
