"""Chaos and conformance tests for Kubernetes resource management.

The names that this module gives are the public API; `_public.py` lists them. So are the modules
`faults` and `load`.
"""

import importlib.util
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness._public import *  # noqa: F403
else:

    def __getattr__(name):
        # Loaded on first use, so that the pytest plugin and `--help` cost next to nothing.
        if name == "__all__" or not (name.startswith("_") or importlib.util.find_spec(f"{__name__}.{name}")):
            public = importlib.import_module("harness._public")
            if name == "__all__" or name in public.__all__:
                return getattr(public, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
