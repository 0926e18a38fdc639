"""Real kubelets and containerd in Linux namespaces. See docs/reference/providers.md.

A node's memory and process ids are cgroup limits, which its kubelet sees in stand-ins for /proc. Its root is
a sparse ext4 file, with the host's programs mounted read-only. Its CPU is not limited.

On cgroup v2 a group may not both hold processes and have limited children. So without systemd the caller's
processes move into a child group, and move back after the last cluster.
"""

from harness.providers.native.cluster import attach, remove
from harness.providers.native.host import obstacle
from harness.providers.native.startup import start
from harness.tools.binaries import packaged_versions as versions

__all__ = ["attach", "obstacle", "remove", "start", "versions"]
