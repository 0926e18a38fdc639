"""The programs that clusters are made of, fetched once into a per-user cache."""

from harness.tools.cache import built_once, cache_directory, fingerprint
from harness.tools.conda import conda_prefix
from harness.tools.distribution import distribution_prefix, distribution_program, search_paths
from harness.tools.pins import KUBERNETES_VERSIONS, kubernetes_prefix, kubernetes_release, pinned_prefix

__all__ = [
    "KUBERNETES_VERSIONS",
    "built_once",
    "cache_directory",
    "conda_prefix",
    "distribution_prefix",
    "distribution_program",
    "fingerprint",
    "kubernetes_prefix",
    "kubernetes_release",
    "pinned_prefix",
    "search_paths",
]
