"""Options that choose which pod-scaler the suites install."""

import pytest

from harness.plugin._spellings import adder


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
