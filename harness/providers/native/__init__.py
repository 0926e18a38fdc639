"""Real kubelets and containerd in Linux namespaces. See docs/reference/providers.md."""

from harness.providers.native.cluster import attach, remove
from harness.providers.native.host import obstacle
from harness.providers.native.startup import start

__all__ = ["attach", "obstacle", "remove", "start"]
