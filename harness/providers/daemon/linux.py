"""System calls that Python 3.11 does not wrap."""

import ctypes
import fcntl
import os
import signal
import struct
from contextlib import suppress
from errno import EBUSY
from pathlib import Path

NEW_MOUNTS = 0x00020000
NEW_CGROUPS = 0x02000000
NEW_HOSTNAME = 0x04000000
NEW_IPC = 0x08000000
NEW_PIDS = 0x20000000
NEW_NETWORK = 0x40000000

READ_ONLY = 0x1
REMOUNT = 0x20
NO_ACCESS_TIMES = 0x400
BIND = 0x1000
RECURSIVE = 0x4000
PRIVATE = 0x40000
SHARED = 0x100000

_DETACH = 2
_PIVOT_ROOT = 155  # on x86-64
_SET_PARENT_DEATH_SIGNAL = 1
_SET_CHILD_SUBREAPER = 36
_LOOP_GET_FREE = 0x4C82
_LOOP_CONFIGURE = 0x4C0A
_LOOP_AUTOCLEAR = 4

_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int, action: str) -> None:
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, f"cannot {action}: {os.strerror(code)}")


def unshare(namespaces: int) -> None:
    _check(_libc.unshare(namespaces), "create namespaces")


def mount(source: Path | str, target: Path | str, kind: str = "", flags: int = 0, options: str = "") -> None:
    paths = os.fsencode(source), os.fsencode(target)
    result = _libc.mount(*paths, kind.encode(), ctypes.c_ulong(flags), options.encode() or None)
    _check(result, f"mount {source} on {target}")


def change_root(root: Path) -> None:
    """Make `root` the root of this mount namespace, and let go of every mount outside it."""
    os.chdir(root)
    _check(_libc.syscall(_PIVOT_ROOT, b".", b"."), "change the root")
    _check(_libc.umount2(b".", _DETACH), "detach the old root")
    os.chdir("/")


def die_with_parent() -> None:
    _check(_libc.prctl(_SET_PARENT_DEATH_SIGNAL, ctypes.c_ulong(signal.SIGKILL)), "follow the parent")


def adopt_orphans() -> None:
    _check(_libc.prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1)), "become a subreaper")


def mount_image(image: Path, target: Path, kind: str, flags: int, options: str) -> None:
    """Mount a file through a loop device, which the kernel frees as soon as the mount is gone."""
    with image.open("r+b") as backing, Path("/dev/loop-control").open("rb") as control:
        # struct loop_config: the file, and the flags within its loop_info64.
        configuration = struct.pack("=I56xI240x", backing.fileno(), _LOOP_AUTOCLEAR)
        while True:
            number = fcntl.ioctl(control, _LOOP_GET_FREE)
            with _loop_device(number).open("r+b", buffering=0) as device:
                try:
                    fcntl.ioctl(device, _LOOP_CONFIGURE, configuration)
                except OSError as error:
                    if error.errno == EBUSY:  # somebody else took it first
                        continue
                    raise
                mount(device.name, target, kind, flags, options)
                return


def _loop_device(number: int) -> Path:
    device = Path(f"/dev/loop{number}")
    if not device.exists():  # a container's /dev is not told of new devices
        major, minor = Path(f"/sys/block/loop{number}/dev").read_text().split(":")
        with suppress(FileExistsError):
            os.mknod(device, 0o60600, os.makedev(int(major), int(minor)))
    return device


def loop_devices_below(directory: Path) -> list[str]:
    """The loop devices that hold a file below `directory`."""
    found = []
    for record in Path("/sys/block").glob("loop*/loop/backing_file"):
        with suppress(OSError):
            if record.read_text().startswith(f"{directory.resolve()}/"):
                found.append(record.parents[1].name)
    return found
