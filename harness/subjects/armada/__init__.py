"""Armada: a client for its API, and a compact scheduler to run the suite against."""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from harness import _lazy_names
from harness.errors import Unsupported

if TYPE_CHECKING:
    from harness.subjects.armada._public import *  # noqa: F403
else:
    __getattr__ = _lazy_names(__name__)


def _quieten_grpc() -> None:
    """Its fork handlers only chatter, or stall. Not on import: every pytest run loads this package."""
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")


def require_extra() -> None:
    """Call this before importing any module that speaks gRPC."""
    if find_spec("armada_client") is None:
        raise Unsupported("Armada support is not installed: pip install 'kube-harness[armada]'")
