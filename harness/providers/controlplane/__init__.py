"""The real etcd, API server, scheduler and controller manager, shared by the native and sim providers.

Each component has its own certificate and runs under RBAC. A cluster is thrown away, so there is no leader
election, etcd does not sync to disk, and the scheduler and controllers may send 1,000 requests a second.
"""

from harness.providers.controlplane.components import ApiAddress
from harness.providers.controlplane.plane import ControlPlane, obstacle, remove, start_on_loopback

__all__ = ["ApiAddress", "ControlPlane", "obstacle", "remove", "start_on_loopback"]
