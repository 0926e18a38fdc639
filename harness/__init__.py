"""Chaos and conformance tests for Kubernetes resource management.

The names that this module gives are the public API; `_public.py` lists them. So are the modules
`faults`, `load` and `webhooks`.
"""

import importlib.util
from collections.abc import Callable
from typing import TYPE_CHECKING


def _lazy_names(package: str) -> Callable[[str], object]:
    """A `__getattr__` that loads `_public.py` on first use, so that `--help` costs next to nothing."""

    def find(name: str) -> object:
        if name == "__all__" or not (name.startswith("_") or importlib.util.find_spec(f"{package}.{name}")):
            public = importlib.import_module(f"{package}._public")
            if name == "__all__" or name in public.__all__:
                return getattr(public, name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find


if TYPE_CHECKING:
    from harness._public import *  # noqa: F403
else:
    __getattr__ = _lazy_names(__name__)
