"""What the native provider asks of the machine."""

import os
import platform
import re
import shutil
from pathlib import Path

from harness.providers import controlplane
from harness.providers.daemon import cgroups

_OLDEST_KERNEL = (5, 13)  # kube-proxy's nftables mode
_NEEDED_CAPABILITIES = {"CAP_NET_ADMIN": 12, "CAP_SYS_ADMIN": 21}
_CAP_SYS_RESOURCE = 24


def obstacle() -> str | None:
    return controlplane.obstacle() or _privilege_obstacle() or _kernel_obstacle() or _cgroup_obstacle()


def can_lower_oom_scores() -> bool:
    return _has_capability(_CAP_SYS_RESOURCE)


def scope_command(name: str) -> list[str]:
    """On cgroup v2 systemd owns the tree, and undoes changes to any part that it has not delegated."""
    systemd_run = shutil.which("systemd-run")
    if not (cgroups.is_unified() and systemd_run and Path("/run/systemd/system").is_dir()):
        return []
    return [
        systemd_run,
        "--scope",
        "--quiet",
        "--collect",
        f"--unit=kube-harness-{name}",
        "--property=Delegate=yes",
        "--property=TasksMax=infinity",
        "--property=CPUWeight=200",
        "--",
    ]


def _privilege_obstacle() -> str | None:
    if os.geteuid() != 0:
        return "it needs root, to make namespaces and mounts"
    if missing := [name for name, bit in _NEEDED_CAPABILITIES.items() if not _has_capability(bit)]:
        return f"this root lacks {' and '.join(missing)}; a container must be privileged"
    return None


def _kernel_obstacle() -> str | None:
    if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) < _OLDEST_KERNEL:
        return (
            f"it needs Linux {'.'.join(map(str, _OLDEST_KERNEL))} or later, and this is {platform.release()}"
        )
    if not Path("/dev/loop-control").exists():
        return "there is no /dev/loop-control for the nodes' disks; try `modprobe loop`"
    if not Path("/dev/kmsg").exists():
        return "there is no /dev/kmsg, which the kubelet reads; a container must be privileged"
    return None


def _cgroup_obstacle() -> str | None:
    groups = cgroups.own()
    if cgroups.is_unified():
        available = (cgroups.ROOT / "cgroup.controllers").read_text().split()
    else:
        available = ",".join(groups).split(",")
    if missing := [name for name in cgroups.NEEDED if name not in available]:
        return f"the cgroup controllers {', '.join(missing)} are not available"
    if read_only := [group for group in groups.values() if not os.access(group, os.W_OK)]:
        return f"{read_only[0]} cannot be written; a container must be privileged"
    return None


def _has_capability(bit: int) -> bool:
    effective = Path("/proc/self/status").read_text().partition("CapEff:")[2].split()[0]
    return bool(int(effective, 16) >> bit & 1)
