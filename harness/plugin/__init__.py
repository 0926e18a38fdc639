"""The pytest plugin. It imports the harness proper only once a test asks for a cluster."""

import pkgutil

import pytest

from harness.hooks import subjects

# One feature a module; those that begin with an underscore hold no hooks.
_FEATURES = [f"{__name__}.{each.name}" for each in pkgutil.iter_modules(__path__) if each.name[0] != "_"]
_FEATURES += subjects("fixtures")
pytest.register_assert_rewrite(*_FEATURES)  # or pytest warns of those that import one another


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    # For each name in `pytest_plugins`, pytest would read the entry points of every installed package again.
    for feature in _FEATURES:
        pluginmanager.import_plugin(feature)
