"""The pytest plugin. It imports the harness proper only once a test asks for a cluster."""

import pkgutil

import pytest

# One feature a module; those that begin with an underscore hold no hooks.
pytest_plugins = [
    f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"
]
pytest.register_assert_rewrite(*pytest_plugins)  # or pytest warns of those that import one another
