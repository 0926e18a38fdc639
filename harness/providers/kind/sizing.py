"""How many kind clusters an engine can hold side by side."""

from contextlib import suppress
from pathlib import Path

from harness.providers.kind.engine import Engine
from harness.providers.profile import Profile

_CONTROL_PLANE_MEMORY = 1 << 30  # also that of a node whose size no profile states
_SPARE_MEMORY = 2 << 30  # for the engine and all else on its machine
_CORES = 2  # with fewer, kubeadm and the eviction tests run out of time
# kind's known issues: 128, the usual default, is too few for many nodes, and 512 is enough.
_INOTIFY_INSTANCES = 128
_INOTIFY_LIMIT = Path("/proc/sys/fs/inotify/max_user_instances")


def clusters_that_fit(engine: Engine, profile: Profile) -> int:
    """At least one. On a laptop the engine is a VM, with far less than the machine has."""
    nodes = (profile.kind_configuration or {}).get("nodes")
    unsized = len(nodes) if isinstance(nodes, list) and nodes else 1
    each = unsized * _CONTROL_PLANE_MEMORY + sum(node.memory for node in profile.nodes)
    bounds = [(engine.memory - _SPARE_MEMORY) // each, engine.cores // _CORES]
    with suppress(OSError):
        bounds.append(int(_INOTIFY_LIMIT.read_text()) // _INOTIFY_INSTANCES)
    return max(min(bounds), 1)
