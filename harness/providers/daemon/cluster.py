"""A cluster's supervisor: the parent of all its processes, which ends them when the owner dies."""

import os
import resource
import signal
import socket
import subprocess
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import cgroups, linux
from .forwarder import forward
from .server import Server


def main(settings: dict[str, Any]) -> None:
    server = Server()
    os.umask(0o077)
    # Every program inherits this lock, and this process group: see `Supervisor.shut_down`.
    os.write(settings["group_lock"], str(os.getpgrp()).encode())
    linux.adopt_orphans()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 1 << 20), most_files))

    def owner_died() -> None:
        if not Path(settings["kept_marker"]).exists():
            server.finish()

    os.set_inheritable(settings["owner"], False)
    server.when_readable(settings["owner"], owner_died)
    try:
        if isolation := settings.get("isolation"):
            _isolate(isolation)
        server.serve()
    except Exception:
        traceback.print_exc()
    finally:
        try:
            cgroups.remove_recorded(Path.cwd(), seconds=10)
            _reap_orphans()
        finally:
            os.killpg(0, signal.SIGKILL)


def _reap_orphans() -> None:
    """The nodes' inits, which a container's own init might leave as zombies for ever."""
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _isolate(settings: dict[str, Any]) -> None:
    """Move into a network with no way out, and leave one door to the API server on the host's loopback."""
    cgroups.create_for_cluster(settings["cgroup"], Path.cwd())
    linux.unshare(linux.NEW_NETWORK)
    for name, value in settings["sysctls"].items():
        Path("/proc/sys/net", name).write_text(value)
    script = "\n".join(settings["ip_commands"])
    subprocess.run([settings["ip"], "-batch", "-"], input=script, text=True, check=True)

    door = socket.socket(fileno=settings["door"])
    door.set_inheritable(False)
    forward(door, settings["api_port"])
    # The same address works inside, so one kubeconfig serves both.
    if door.getsockname()[1] != settings["api_port"]:
        forward(socket.create_server(door.getsockname()), settings["api_port"])
