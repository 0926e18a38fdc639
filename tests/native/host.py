"""What a cluster could leave behind on the host, or change there."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from harness.providers.native.toolbox import gather

# Counters and clocks, which move by themselves.
_VOLATILE = ("random", "-nr", "-state", "/nr", "_count", "ns_last_pid", "quota/", "perf_event_max", "/stat_")


def processes(state, name):
    """Processes that work in the registry, or live in a control group of the cluster."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            inside = f"kube-harness-{name}-" in Path(f"/proc/{process.pid}/cgroup").read_text()
            if process.status() != psutil.STATUS_ZOMBIE and (inside or process.cwd().startswith(str(state))):
                found.append(process)
    return found


def traces(state, name):
    """All that is there of a cluster but its files. Its namespaces live only as long as its processes."""
    loops = []
    for record in Path("/sys/block").glob("loop*/loop/backing_file"):
        with suppress(OSError):
            loops += [record.parents[1].name] * (str(state) in record.read_text())
    groups = [
        os.path.join(parent, child)  # noqa: PTH118
        for parent, children, _ in os.walk("/sys/fs/cgroup")
        for child in children
        if child.startswith(f"kube-harness-{name}-") and not child.endswith(".scope")
    ]
    found = {
        "processes": [process.pid for process in processes(state, name)],
        "mounts": [line for line in Path("/proc/mounts").read_text().splitlines() if str(state) in line],
        "loop devices": loops,
        "cgroups": groups,
    }
    return {kind: things for kind, things in found.items() if things}


def settings():
    """Sysctls, firewall, interfaces, routes and mounts."""
    found = {}
    for path in Path("/proc/sys").rglob("*"):
        if not any(word in str(path) for word in _VOLATILE):
            with suppress(OSError):
                found[str(path)] = path.read_text()
    tools = gather(None)
    for program, *words in (
        ["nft", "--stateless", "list", "ruleset"],
        ["ip", "-br", "address"],
        ["ip", "route"],
    ):
        command = [tools.programs[program], *words]
        found[" ".join(words)] = subprocess.check_output(command, env=tools.environment, text=True)
    return found | {"mounts": Path("/proc/mounts").read_text()}
