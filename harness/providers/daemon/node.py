"""Boots a node. This process stays outside it as the power switch: killing it kills the node's init."""

import os
import select
import socket
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from . import cgroups, filesystem, linux
from .server import Server

_SAMPLE_SECONDS = 0.25


def main(settings: dict[str, Any]) -> None:
    linux.die_with_parent()
    os.umask(0o022)
    home = Path.cwd()
    wait_until_off(home, settings["name"], seconds=settings["timeout"])
    groups = cgroups.create_for_node(home, settings["name"], memory=settings["memory"], pids=settings["pids"])
    _connect(settings)

    switch = os.pidfd_open(os.getpid())
    linux.unshare(linux.NEW_PIDS)
    if init := os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.waitpid(init, 0)[1]) % 256)
    try:
        linux.die_with_parent()
        if not select.select([switch], [], [], 0)[0]:  # it may have died just before that
            _be_init(settings, home, groups)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


def wait_until_off(home: Path, node: str = "", *, seconds: float) -> None:
    """Wait until a killed node, or every node, has let go of its control groups and its disk."""
    deadline = time.monotonic() + seconds
    cgroups.remove_recorded(home, node, seconds=seconds)
    while devices := linux.loop_devices_below(home / "nodes" / node):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{', '.join(devices)} is still in use")
        time.sleep(0.005)


def _connect(settings: dict[str, Any]) -> None:
    """Move into a new network, with a cable whose other end is in the cluster's, not yet plugged in."""
    ip, port = settings["ip"], settings["port"]
    # The kernel clears away the last boot's cable in its own time.
    subprocess.run([ip, "link", "delete", port], capture_output=True, check=False)
    linux.unshare(linux.NEW_NETWORK)
    for name, value in settings["sysctls"].items():
        Path("/proc/sys/net", name).write_text(value)
    cable = f"link add eth0 address {settings['mac']} type veth peer name {port} netns {os.getppid()}"
    subprocess.run(
        [ip, "-batch", "-"], input="\n".join([cable, *settings["ip_commands"]]), text=True, check=True
    )


def _be_init(settings: dict[str, Any], home: Path, groups: dict[str, Path]) -> None:
    for descriptor in map(int, os.listdir("/proc/self/fd")):  # noqa: PTH208
        if descriptor > 2:
            os.closerange(descriptor, descriptor + 1)
    for group in groups.values():
        cgroups.join(group)
    linux.unshare(linux.NEW_MOUNTS | linux.NEW_HOSTNAME | linux.NEW_IPC | linux.NEW_CGROUPS)
    socket.sethostname(settings["name"])
    filesystem.enter(settings, home / "nodes" / settings["name"], list(groups))
    if cgroups.UNIFIED in groups:
        (cgroups.ROOT / "system").mkdir()
        cgroups.join(cgroups.ROOT / "system")
        cgroups.delegate(cgroups.ROOT)

    os.chdir(filesystem.SHARED_DIRECTORY)
    server = Server()
    threading.Thread(target=_publish_thread_count, daemon=True).start()
    server.serve()


def _publish_thread_count() -> None:
    """The kubelet counts used process ids in /proc/loadavg, which the kernel fills for the whole host."""
    counter = cgroups.ROOT / ("pids.current" if cgroups.is_unified() else "pids/pids.current")
    source, sink = os.open(counter, os.O_RDONLY), os.open("/proc/loadavg", os.O_WRONLY)
    while True:
        os.pwrite(sink, filesystem.load_average(int(os.pread(source, 32, 0))).encode(), 0)
        time.sleep(_SAMPLE_SECONDS)
