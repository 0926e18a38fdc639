"""The programs that nodes are made of: the machine's own where it has them, fetched where it has not."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness.errors import HarnessError
from harness.tools import distribution_prefix, pinned_prefix, search_paths
from harness.tools.binaries import NODE, kubernetes_programs

_SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
_PACKAGES = {
    "containerd": "containerd",
    "ctr": "containerd",
    "ip": "iproute2",
    "mkfs.ext4": "e2fsprogs",
    "mount": "mount",  # the kubelet calls it for volumes
    "nft": "nftables",
    "nsenter": "util-linux",
}


@dataclass(frozen=True, kw_only=True)
class Toolbox:
    programs: dict[str, str]
    environment: dict[str, str]
    directories: list[str]  # all that a node must see of the host, beyond its system directories
    cni_plugins: str


def gather(version: str | None, binaries: Path | None = None) -> Toolbox:
    runc, cni = pinned_prefix("runc"), pinned_prefix("cni-plugins")
    kubernetes = {name: (kubernetes_programs(version, binaries) / name).resolve() for name in NODE}
    programs = {name: str(path) for name, path in kubernetes.items()}
    programs["runc"] = str(runc / "bin/runc")
    # Of the user's directory only the programs are shown, since it could be /tmp and hide the node's own.
    shown = kubernetes.values() if binaries else [kubernetes_programs(version, None).parent]
    directories, libraries = [*shown, runc, cni], []

    for name, package in _PACKAGES.items():
        if found := shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *_SYSTEM_PATH])):
            found = str(Path(found).parent.resolve() / name)
            directories += [Path(found).parent, Path(found).resolve().parent]
        else:
            prefix = distribution_prefix([package], dependencies=package != "containerd")
            paths = search_paths(prefix)
            found = shutil.which(name, path=paths["PATH"])
            directories.append(prefix)
            libraries.append(paths["LD_LIBRARY_PATH"])
        if not found:
            raise HarnessError(f"this distribution's {package} package has no {name}: put one on PATH")
        programs[name] = found

    path = dict.fromkeys([*(str(Path(program).parent) for program in programs.values()), *_SYSTEM_PATH])
    # A small node's programs mostly wait, and with more processors Go spends its time waking threads.
    environment = {"PATH": os.pathsep.join(path), "GOMAXPROCS": "1"}
    if libraries:
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(dict.fromkeys(libraries))
    return Toolbox(
        programs=programs,
        environment=environment,
        directories=sorted(set(map(str, directories))),
        cni_plugins=str(cni / "lib/cni"),
    )


def warm(toolbox: Toolbox) -> None:
    """Page the nodes' programs in from outside, or the first node to run one would be charged for it."""
    runtime = Path(toolbox.programs["containerd"]).parent
    plugins = [Path(toolbox.cni_plugins, name) for name in ("ptp", "host-local", "loopback")]
    named = [Path(toolbox.programs[name]) for name in ("containerd", "ctr", "runc", "kubelet")]
    with Path(os.devnull).open("wb") as nowhere:
        for program in [*named, *runtime.glob("containerd-shim-runc-v2"), *plugins]:
            with program.open("rb") as content:
                os.sendfile(nowhere.fileno(), content.fileno(), 0, program.stat().st_size)
