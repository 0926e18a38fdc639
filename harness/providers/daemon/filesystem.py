"""What a node sees: its own disk as the root, the host's programs read-only, and its own size in /proc."""

from pathlib import Path
from typing import Any

from . import cgroups, linux

SHARED_DIRECTORY = Path("/etc/kubernetes")  # the node's directory in the cluster's home
DISK = "disk.img"
STATIC_PODS = "var/lib/kubelet/manifests"

_FROM_HOST = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/nix", "/etc/alternatives", "/etc/ld.so.cache")

# The kubelet would set these for the whole host. It is shown the values that it wants instead.
_KUBELET_SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
}


def enter(settings: dict[str, Any], directory: Path, hierarchies: list[str]) -> None:
    linux.mount("none", "/", flags=linux.RECURSIVE | linux.PRIVATE)
    root = directory / "root"
    root.mkdir(exist_ok=True)
    linux.mount_image(
        directory / DISK, root, "ext4", linux.NO_ACCESS_TIMES, "nobarrier,noinit_itable,discard"
    )

    for target, kind in (("proc", "proc"), ("sys", "sysfs"), ("run", "tmpfs")):
        (root / target).mkdir(exist_ok=True)
        linux.mount(kind, root / target, kind)
    _populate(root, settings)
    _bind(Path("/dev"), root / "dev", linux.RECURSIVE)
    _bind(directory, root / SHARED_DIRECTORY.relative_to("/"))
    for source in map(Path, _FROM_HOST):
        _borrow(source, root)
    for source in map(Path, settings["borrowed"]):
        if not any(source.is_relative_to(borrowed) for borrowed in _FROM_HOST):
            _borrow(source, root)

    linux.change_root(root)
    _mount_cgroups(hierarchies)
    _resize_proc(settings["memory"], settings["pids"])
    linux.mount("none", "/", flags=linux.RECURSIVE | linux.SHARED)


def load_average(threads: int) -> str:
    """Of a fixed width, so that it can be rewritten in place under a reader."""
    return f"0.00 0.00 0.00 1/{threads} 1".ljust(40) + "\n"


def _populate(root: Path, settings: dict[str, Any]) -> None:
    for directory in ("etc", "tmp", "var/log", STATIC_PODS):
        (root / directory).mkdir(parents=True, exist_ok=True)
    if not (root / "var/run").is_symlink():
        (root / "var/run").symlink_to("../run")
    for name, text in {
        "hosts": f"127.0.0.1 localhost {settings['name']}\n",
        "resolv.conf": "",
        "machine-id": settings["machine_id"] + "\n",
        "os-release": 'PRETTY_NAME="kube-harness native node"\n',
        "passwd": "root:x:0:0::/:/bin/sh\n",
        "group": "root:x:0:\n",
    }.items():
        (root / "etc" / name).write_text(text)


def _borrow(source: Path, root: Path) -> None:
    target = root / source.relative_to("/")
    if source.exists():
        _bind(source, target)
        linux.mount("none", target, flags=linux.BIND | linux.REMOUNT | linux.READ_ONLY)


def _bind(source: Path, target: Path, flags: int = 0) -> None:
    if source.is_dir():
        target.mkdir(parents=True, exist_ok=True)
    elif not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch()
    linux.mount(source, target, flags=linux.BIND | flags)


def _mount_cgroups(hierarchies: list[str]) -> None:
    if cgroups.UNIFIED in hierarchies:
        linux.mount("cgroup2", cgroups.ROOT, "cgroup2")
        return
    linux.mount("tmpfs", cgroups.ROOT, "tmpfs", options="mode=755")
    for controllers in hierarchies:
        target = cgroups.ROOT / controllers.removeprefix("name=")
        target.mkdir()
        options = f"none,{controllers}" if controllers.startswith("name=") else controllers
        linux.mount("cgroup", target, "cgroup", options=options)
        if "," in controllers:
            for controller in controllers.split(","):
                (cgroups.ROOT / controller).symlink_to(target.name)


def _resize_proc(memory: int, pids: int) -> None:
    sizes = dict.fromkeys(("MemTotal", "MemFree", "MemAvailable"), memory // 1024)
    sizes |= dict.fromkeys(("SwapTotal", "SwapFree", "Hugepagesize"), 0)
    contents = {
        "meminfo": "".join(f"{name}: {size} kB\n" for name, size in sizes.items()),
        "swaps": "Filename\tType\tSize\tUsed\tPriority\n",
        "loadavg": load_average(1),
        "sys/kernel/pid_max": f"{pids}\n",
        **{f"sys/{name}": f"{value}\n" for name, value in _KUBELET_SYSCTLS.items()},
    }
    for name, text in contents.items():
        original, stand_in = Path("/proc", name), Path("/run/proc", name)
        if original.exists():
            stand_in.parent.mkdir(parents=True, exist_ok=True)
            stand_in.write_text(text)
            linux.mount(stand_in, original, flags=linux.BIND)
