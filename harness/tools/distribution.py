"""Programs from the machine's own distribution, unpacked into the cache and never installed.

Installing would need root, start services, and could displace the containerd that Docker runs on.
"""

import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness.clock import scaled
from harness.errors import HarnessError
from harness.terminal import progress
from harness.tools.cache import built_once, fingerprint

_PROGRAM_DIRECTORIES = ("usr/sbin", "usr/bin", "sbin", "bin")
_APT_TIMEOUT = 600
_ALONE = ("download",)
_WITH_WHAT_IS_MISSING = ("install", "--download-only", "--reinstall")
_WITH_EVERYTHING = ("install", "--download-only", "-o", "Dir::State::status=/dev/null")

# Read after the machine's own settings, so its mirrors and proxies apply but its hooks do not run.
_APT_SETTINGS = """
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
Debug::NoLocking "true";
APT::Install-Recommends "false";
Acquire::Languages "none";
"""


def distribution_prefix(
    packages: Sequence[str], *, dependencies: bool = False, standalone: bool = False
) -> Path:
    """A directory laid out like `/` that holds these Debian or Ubuntu packages.

    With `dependencies` it also holds whatever they need and this machine lacks; see `search_paths`.
    With `standalone` it holds all that they need, as an image must.
    """
    verb = _WITH_EVERYTHING if standalone else _WITH_WHAT_IS_MISSING if dependencies else _ALONE
    key = fingerprint(_release(), platform.machine(), *verb, *sorted(packages))
    return built_once(f"distribution/{packages[0]}-{key}", lambda root: _unpack(packages, verb, root))


def distribution_program(program: str, *, package: str) -> Path:
    """The program on PATH, or else the one in the distribution's package."""
    if installed := shutil.which(program):
        return Path(installed)
    if unpacked := shutil.which(program, path=search_paths(distribution_prefix([package]))["PATH"]):
        return Path(unpacked)
    raise HarnessError(f"this distribution's {package} package has no {program}: put one on PATH")


def search_paths(prefix: Path) -> dict[str, str]:
    """PATH and LD_LIBRARY_PATH under which the programs in a distribution prefix run."""
    programs = [str(prefix / directory) for directory in _PROGRAM_DIRECTORIES]
    libraries = [*prefix.glob("usr/lib/*-linux-gnu*"), *prefix.glob("lib/*-linux-gnu*"), prefix / "usr/lib"]
    return {
        "PATH": os.pathsep.join([*programs, *os.get_exec_path()]),
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
    }


def _release() -> str:
    try:
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        return platform.system()


def _unpack(packages: Sequence[str], verb: Sequence[str], root: Path) -> None:
    wanted = ", ".join(packages)
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise HarnessError(
            f"packages can be fetched only on Debian, Ubuntu and their kin, and this is {_release()}. "
            f"Install what Debian calls {wanted} with your package manager, so that it is on PATH"
        )
    progress(f"Fetching {wanted} from the distribution, without installing")
    with tempfile.TemporaryDirectory(dir=root) as scratch:
        for archive in _download(packages, verb, Path(scratch)):
            if complaint := _run(["dpkg-deb", "--extract", str(archive), str(root)], root):
                raise HarnessError(f"cannot unpack {archive.name}: {complaint}")


def _download(packages: Sequence[str], verb: Sequence[str], scratch: Path) -> list[Path]:
    archives, lists, settings = scratch / "archives", scratch / "lists", scratch / "apt.conf"
    for directory in (archives, lists):
        (directory / "partial").mkdir(parents=True)
    settings.write_text(_APT_SETTINGS)
    apt = ["apt-get", "-qq", "-c", str(settings), "-o", f"Dir::Cache={scratch}"]
    apt += ["-o", f"Dir::Cache::Archives={archives}"]

    if _run([*apt, *verb, "--", *packages], archives):
        progress("  the machine's package lists are missing or stale: reading a private copy")
        apt += ["-o", f"Dir::State::Lists={lists}"]
        unreachable = _run([*apt, "update"], archives)  # one dead source need not be the one that we want
        if complaint := _run([*apt, *verb, "--", *packages], archives):
            details = "\n".join(filter(None, [unreachable, complaint]))
            raise HarnessError(f"cannot fetch {', '.join(packages)} with apt-get:\n{details}")
    return sorted(archives.glob("*.deb"))


def _run(command: list[str], directory: Path) -> str | None:
    """What went wrong, or None."""
    limit = scaled(_APT_TIMEOUT)
    try:
        result = subprocess.run(
            command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=limit
        )
    except subprocess.TimeoutExpired:
        return f"{command[0]} did not finish within {limit:.0f}s"
    if result.returncode == 0:
        return None
    return "\n".join(result.stderr.splitlines()[-5:]) or f"{command[0]} exited with {result.returncode}"
