"""Options that choose which pod-scaler the suites install, and what is asked of it."""

import pytest

from harness.plugin._spellings import adder, options
from harness.plugin._subjects import record_subject

_OURS = "bundled_pod_scaler"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = adder(parser)
    add(
        "--pod-scaler-image",
        metavar="IMAGE|ARCHIVE",
        help="test this pod-scaler, such as the original, and not the bundled one",
    )
    add(
        "--pod-scaler-flag",
        metavar="FLAG",
        action="append",
        default=[],
        help="add a flag to those that the suite gives the webhook, as in --pod-scaler-flag=--loglevel=info",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{_OURS}: a promise of the bundled pod-scaler, not asked of an image")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Deselected, since a skip would fail a strict run for something that was never promised."""
    if options(config).pod_scaler_image:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(_OURS)])
        items[:] = [item for item in items if not item.get_closest_marker(_OURS)]


@pytest.fixture
def _pod_scaler_subject(request: pytest.FixtureRequest) -> None:
    image = options(request.config).pod_scaler_image
    target = f"the image {image}" if image else "the bundled pod-scaler, not the original"
    record_subject(request.node, "Pod-scaler", target, stand_in=not image)
