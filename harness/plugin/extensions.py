"""Under pytest, a conftest.py or any pytest plugin may implement our hooks."""

from collections.abc import Generator
from functools import partial
from pathlib import Path

import pytest

from harness import hooks


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.add_cleanup(partial(setattr, hooks, "from_pytest", hooks.from_pytest))  # runs may be nested
    hooks.from_pytest = config.pluginmanager.list_name_plugin


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    hooks.from_pytest = partial(_plugins_of, item)
    return (yield)


def _plugins_of(item: pytest.Item) -> list[tuple[str, object]]:
    """A conftest.py speaks only for the tests below it, whatever else was collected."""
    return [
        (name, plugin)
        for name, plugin in item.config.pluginmanager.list_name_plugin()
        if not name.endswith("conftest.py") or item.path.is_relative_to(Path(name).parent)
    ]
