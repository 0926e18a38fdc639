"""Control groups for nodes, always below the caller's own, on cgroup v1 and v2."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path("/sys/fs/cgroup")
UNIFIED = ""  # the name that /proc/self/cgroup gives to the one hierarchy of v2
NEEDED = ("cpu", "memory", "pids")
_RECORD = "cgroups.json"
_PREFIX = "kube-harness-"
_CALLERS = "kube-harness.callers"


def is_unified() -> bool:
    return (ROOT / "cgroup.controllers").exists()


def own() -> dict[str, Path]:
    """This process's group in each hierarchy, by the hierarchy's controllers, such as `cpu,cpuacct`."""
    groups = {}
    mounts = [line.split() for line in Path("/proc/self/mountinfo").read_text().splitlines()]
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if (controllers == UNIFIED) != is_unified():
            continue
        for _, _, _, top, mount_point, *_, kind, _, options in mounts:
            if controllers == UNIFIED:
                matches = kind == "cgroup2" and Path(mount_point) == ROOT
            else:
                matches = kind == "cgroup" and set(controllers.split(",")) <= set(options.split(","))
            if matches and Path(group).is_relative_to(top):
                groups[controllers] = Path(mount_point) / Path(group).relative_to(top)
    return groups


def create_for_cluster(name: str, home: Path) -> None:
    """Make the cluster's group in every hierarchy, after noting where, for whoever must remove it."""
    parents = {
        controllers: group.parent if group.name == _CALLERS else group for controllers, group in own().items()
    }
    groups = {controllers: parent / f"{_PREFIX}{name}" for controllers, parent in parents.items()}
    partial = home / f".{_RECORD}"
    partial.write_text(json.dumps({controllers: str(group) for controllers, group in groups.items()}))
    partial.replace(home / _RECORD)
    for controllers, group in groups.items():
        if controllers == UNIFIED:
            with _locked(group.parent):
                _vacate(group.parent)
                group.mkdir()
            delegate(group)
        else:
            _make_v1(group)
    # Enough to hold out against a busy neighbour, and too little for busy pods to starve the control plane.
    _set(groups, {"cpu.shares": 2048, "cpu.weight": 200})


def recorded(home: Path) -> dict[str, Path]:
    try:
        return {name: Path(group) for name, group in json.loads((home / _RECORD).read_text()).items()}
    except FileNotFoundError:
        return {}


def create_for_node(home: Path, node: str, *, memory: int, pids: int) -> dict[str, Path]:
    groups = {controllers: group / node for controllers, group in recorded(home).items()}
    for controllers, group in groups.items():
        if controllers == UNIFIED:
            group.mkdir()
        else:
            _make_v1(group)
    _set(groups, {"memory.limit_in_bytes": memory, "memory.memsw.limit_in_bytes": memory})
    _set(groups, {"memory.max": memory, "memory.swap.max": 0, "memory.swappiness": 0, "pids.max": pids})
    return groups


def join(group: Path, pid: int | str = 0) -> None:
    (group / "cgroup.procs").write_text(str(pid))


def delegate(group: Path) -> None:
    controllers = (group / "cgroup.controllers").read_text().split()
    (group / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))


def remove_recorded(home: Path, node: str = "", *, seconds: float) -> None:
    """Remove a node's groups, or the whole cluster's, waiting for their killed processes to go."""
    deadline = time.monotonic() + seconds
    for controllers, group in recorded(home).items():
        while (group / node).exists():
            try:
                for directory, _, _ in os.walk(group / node, topdown=False):
                    Path(directory).rmdir()
            except OSError:
                if time.monotonic() > deadline:
                    raise
                _thaw(group / node)
                time.sleep(0.005)
        if controllers == UNIFIED and not node:
            with suppress(FileNotFoundError), _locked(group.parent):
                _move_back(group.parent)


def _make_v1(group: Path) -> None:
    group.mkdir()
    for name in ("cpuset.cpus", "cpuset.mems"):  # a new cpuset is empty, and admits no process
        if (group / name).exists():
            (group / name).write_text((group.parent / name).read_text())


def _set(groups: dict[str, Path], values: dict[str, int]) -> None:
    for group in groups.values():
        for name, value in values.items():
            if (group / name).exists():
                (group / name).write_text(str(value))


def _thaw(group: Path) -> None:
    """On v1 not even SIGKILL ends a frozen process, and runc freezes containers for a moment."""
    with suppress(OSError):
        for state in group.rglob("freezer.state"):
            state.write_text("THAWED")


def _vacate(group: Path) -> None:
    """Let a v2 group hand controllers down, by moving its processes into a leaf under the same limits."""
    if (group / "cgroup.type").exists():  # only the true root lacks it, and that may hold processes
        (group / _CALLERS).mkdir(exist_ok=True)
        _move_all(group, group / _CALLERS)
    delegate(group)


def _move_back(group: Path) -> None:
    """Undo `_vacate`, once no other group depends on it."""
    if [child.name for child in group.iterdir() if child.is_dir()] != [_CALLERS]:
        return
    enabled = (group / "cgroup.subtree_control").read_text().split()
    (group / "cgroup.subtree_control").write_text(" ".join(f"-{name}" for name in enabled))
    _move_all(group / _CALLERS, group)
    with suppress(OSError):  # a process that is exiting cannot be moved
        (group / _CALLERS).rmdir()


def _move_all(source: Path, target: Path) -> None:
    for _ in range(100):  # they may fork meanwhile
        if not (pids := (source / "cgroup.procs").read_text().split()):
            return
        for pid in pids:
            with suppress(ProcessLookupError):
                join(target, pid)


@contextmanager
def _locked(group: Path) -> Iterator[None]:
    descriptor = os.open(group, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
