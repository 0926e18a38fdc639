"""The real etcd, API server, scheduler and controller manager, shared by the native and sim providers."""

from harness.providers.controlplane.components import ApiAddress
from harness.providers.controlplane.plane import ControlPlane, obstacle, remove, start_on_loopback

__all__ = ["ApiAddress", "ControlPlane", "obstacle", "remove", "start_on_loopback"]
