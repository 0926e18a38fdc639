"""The real control plane as an ordinary user, with simulated nodes. See docs/reference/providers.md."""

from harness.providers.controlplane import obstacle, remove
from harness.providers.sim.cluster import attach, start
from harness.tools.binaries import packaged_versions as versions

__all__ = ["attach", "obstacle", "remove", "start", "versions"]
