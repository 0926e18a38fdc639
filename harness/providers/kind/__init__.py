"""Clusters made by the real kind program, on Docker or Podman. See docs/reference/providers.md."""

from __future__ import annotations

from typing import TYPE_CHECKING

from harness.errors import HarnessError
from harness.providers.kind.engine import Engine, find_engine

if TYPE_CHECKING:
    from harness.providers.base import ClusterRequest, RunningCluster
    from harness.providers.registry import Home

# Every run asks for the obstacle, so the rest is imported only once kind has been chosen.


def obstacle() -> str | None:
    try:
        find_engine()
    except HarnessError as error:
        return str(error)
    return None


def versions() -> list[str]:
    from harness.providers.kind.images import chosen_image, version_in_tag
    from harness.providers.kind.program import startable_versions

    image = chosen_image(None)
    return [version for version in startable_versions() if not image or version == version_in_tag(image)]


def start(request: ClusterRequest, home: Home) -> RunningCluster:
    from harness.providers.kind.starting import start_cluster

    return start_cluster(request, home, find_engine())


def attach(home: Home) -> RunningCluster:
    from harness.providers.kind.cluster import KindCluster

    if "containers" not in home.load():
        raise HarnessError(f"cluster {home.name!r} has not finished starting")
    return KindCluster(home, profile=None)


def remove(home: Home) -> None:
    from harness.providers.kind.creation import remove_nodes

    if state := home.load():
        remove_nodes(Engine(**state["engine"]), state["cluster"], home)
