"""A cluster as one scenario sees it: what it makes is recorded, and undone at the end."""

from harness.cluster.cluster import Cluster, open_cluster
from harness.cluster.namespace import Namespace

__all__ = ["Cluster", "Namespace", "open_cluster"]
