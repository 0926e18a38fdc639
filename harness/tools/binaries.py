"""Where Kubernetes' own programs come from: a directory of the user's, or else conda-forge."""

import subprocess
from pathlib import Path

from harness.clock import scaled
from harness.errors import HarnessError
from harness.model.versions import SUPPORTED, minor_version, parse_version
from harness.tools.pins import KUBERNETES_VERSIONS, kubernetes_prefix

CONTROL_PLANE = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
NODE = ("kubelet", "kube-proxy")


def kubernetes_programs(version: str | None, binaries: Path | None) -> Path:
    return binaries or kubernetes_prefix(version) / "bin"


def packaged_versions() -> list[str]:
    return list(KUBERNETES_VERSIONS)


def require_packaged(version: str) -> None:
    if version not in KUBERNETES_VERSIONS:
        raise HarnessError(
            f"the programs of Kubernetes {version} are not packaged: use the kind provider, or name a "
            "directory that holds them with --cluster-binaries (--binaries for the commands)"
        )


def version_in(binaries: Path, names: tuple[str, ...], wish: str | None) -> str:
    """The one version, such as `1.36`, of these programs. They must agree with each other and with `wish`."""
    if not binaries.is_dir():
        raise HarnessError(f"{binaries} is not a directory: name the one that holds {', '.join(names)}")
    if missing := [name for name in names if not (binaries / name).is_file()]:
        hint = "; the sim provider needs neither kubelet nor kube-proxy" * ({*missing} <= {*NODE})
        raise HarnessError(f"{binaries} has no {', '.join(missing)}{hint}")
    releases = {name: _release(binaries / name) for name in names}
    version, *others = {minor_version(release) for release in releases.values()}
    if others:
        found = ", ".join(f"{name} {release}" for name, release in releases.items())
        raise HarnessError(f"{binaries} mixes versions, and a run is judged by the rules of one: {found}")
    release = releases[names[0]]
    if parse_version(version) < parse_version(SUPPORTED[0]):
        raise HarnessError(
            f"{binaries} holds Kubernetes {release}, and {SUPPORTED[0]} is the oldest that can be started"
            + "; build it with `make`, which writes the version into it" * (version == "0.0")
        )
    if wish and wish.removeprefix("v") not in (version, release.removeprefix("v")):
        raise HarnessError(f"{binaries} holds Kubernetes {release}, not {wish}: leave the version out")
    return version


def _release(program: Path) -> str:
    try:
        said = subprocess.run(
            [program.absolute(), "--version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=scaled(60),
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise HarnessError(
            f"cannot run {program}, which must be executable and built for this machine: {error}"
        ) from None
    for line in said.stdout.splitlines():
        if line.startswith("Kubernetes v"):
            return line.split()[1]
    words = (said.stderr or said.stdout).strip()[-200:]
    raise HarnessError(f"`{program} --version` names no version of Kubernetes: {words!r}")
