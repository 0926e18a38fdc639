"""Fetch what with-docker needs while there is still a network, and print it as shell exports."""

import shlex
import sys

from harness.images import stress_archive
from harness.images.node import node_archive, node_image
from harness.tools import distribution_prefix, pinned_prefix, search_paths

version = sys.argv[1] or None
packages = distribution_prefix(["docker.io", "containerd", "runc", "tini", "iptables"], dependencies=True)
exports = {"ENGINE_PACKAGES": packages, "ENGINE_LIBRARIES": search_paths(packages)["LD_LIBRARY_PATH"]}
pinned_prefix("kubernetes-kind")
if version != "none":
    stress_archive()
    exports |= {"NODE_ARCHIVE": node_archive(version), "KUBE_HARNESS_NODE_IMAGE": node_image(version)}
for name, value in exports.items():
    print(f"export {name}={shlex.quote(str(value))}")
