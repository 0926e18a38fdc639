"""Choosing a kind program that can start the nodes."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress

from packaging.version import Version

from harness.clock import scaled
from harness.errors import HarnessError
from harness.model.versions import SUPPORTED, parse_version
from harness.terminal import progress
from harness.tools.pins import pinned_prefix, pinned_version

_PACKAGE = "kubernetes-kind"
# From each version of Kubernetes on, the oldest kind. Before 0.32 it writes a kubeadm format that 1.37 drops.
_OLDEST = {(0, 0): Version("0.31.0"), (1, 37): Version("0.32.0")}


def find_kind(versions: Iterable[str]) -> str:
    """The one on PATH if it can start these versions of Kubernetes, or else the pinned one."""
    newest = max(map(parse_version, versions))
    needed = _needed(newest)
    found = "there is none on PATH"
    if on_path := shutil.which("kind"):
        if (release := _release_of(on_path)) and release >= needed:
            return on_path
        found = f"{on_path} is {release or 'of no known version'}"
    if Version(pinned := pinned_version(_PACKAGE)) < needed:
        raise HarnessError(
            f"Kubernetes {newest[0]}.{newest[1]} needs kind {needed} or later, and {found}: "
            "install a newer one"
        )
    if on_path:
        progress(f"Using kind {pinned}, since {found}")
    return str(pinned_prefix(_PACKAGE) / "bin/kind")


def startable_versions() -> list[str]:
    on_path = shutil.which("kind")
    best = max(Version(pinned_version(_PACKAGE)), (on_path and _release_of(on_path)) or Version("0"))
    return [version for version in SUPPORTED if _needed(parse_version(version)) <= best]


def _needed(kubernetes: tuple[int, int]) -> Version:
    return max(release for since, release in _OLDEST.items() if kubernetes >= since)


def _release_of(program: str) -> Version | None:
    with suppress(OSError, subprocess.TimeoutExpired):
        said = subprocess.run([program, "version"], capture_output=True, timeout=scaled(20)).stdout
        if found := re.match(rb"kind v(\d+\.\d+\.\d+)", said):
            return Version(found[1].decode())
    return None
