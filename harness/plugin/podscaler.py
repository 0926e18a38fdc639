"""Options that choose which pod-scaler the suites install."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from harness.cluster import Cluster
    from harness.subjects.podscaler.deploy.installation import Installation


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("kube-harness").addoption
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


def install_pod_scaler(
    config: pytest.Config,
    cluster: Cluster,
    *,
    flags: Sequence[str] = (),
    cache: Mapping[str, str] | None = None,
) -> Installation:
    """Install the pod-scaler that the options ask for."""
    from harness.subjects.podscaler.deploy.image import named_image
    from harness.subjects.podscaler.deploy.installation import Installation

    image = named_image(config.option.pod_scaler_image) if config.option.pod_scaler_image else None
    return Installation(
        cluster, flags=flags, cache=cache, image=image, overrides=config.option.pod_scaler_flag
    )
