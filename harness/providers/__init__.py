"""Ways to get a cluster. See docs/reference/providers.md."""

from harness.providers.base import ClusterRequest, RunningCluster
from harness.providers.lifecycle import attach, down, start, sweep

__all__ = ["ClusterRequest", "RunningCluster", "attach", "down", "start", "sweep"]
