"""Cluster profiles: the nodes, and each component's flags and configuration."""

from harness.providers.profile.model import ApiServer, Component, Node, Profile
from harness.providers.profile.reading import load_profile

__all__ = ["ApiServer", "Component", "Node", "Profile", "load_profile"]
