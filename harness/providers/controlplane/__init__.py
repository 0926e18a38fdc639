"""The real etcd, API server, scheduler and controller manager, shared by the native and sim providers."""

from harness.providers.controlplane.components import Endpoint
from harness.providers.controlplane.plane import ControlPlane, obstacle, remove, start_on_loopback

__all__ = ["ControlPlane", "Endpoint", "obstacle", "remove", "start_on_loopback"]
