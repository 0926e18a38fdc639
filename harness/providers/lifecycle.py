"""Starting, finding and removing clusters, whatever their provider."""

import atexit
import importlib
import os
import secrets
from dataclasses import replace
from typing import TYPE_CHECKING

from harness.errors import HarnessError
from harness.model.versions import untested_notice
from harness.providers import registry
from harness.providers.base import ClusterRequest, RunningCluster
from harness.providers.choice import choose, provider_named
from harness.providers.registry import Home
from harness.providers.signals import uninterrupted
from harness.terminal import progress

if TYPE_CHECKING:  # reading profiles takes pydantic, which is slow to import
    from harness.providers.profile import Profile


class OwnCluster(RunningCluster):
    """One that the harness made, and keeps in a home."""

    def __init__(self, home: Home, profile: "Profile | None") -> None:
        self._home = home
        self.name = home.name
        self.kubeconfig = home.path / "kubeconfig"
        self.profile = profile

    def down(self) -> None:
        remove(self._home)


def start(request: ClusterRequest) -> RunningCluster:
    """A cluster that is ready for pods. Unless it is kept, it ends with this process at the latest."""
    if request.provider == "existing" or (request.provider is None and request.kubeconfig):
        if request.binaries:
            raise HarnessError("an existing cluster runs its own programs: leave --cluster-binaries out")
        existing: RunningCluster = importlib.import_module("harness.providers.existing").start(request)
        return existing
    if request.kubeconfig or request.context:
        raise HarnessError(
            "a kubeconfig, with or without a context, names an existing cluster: "
            "give the kubeconfig, and no other provider"
        )

    from harness.providers.profile import load_profile

    name = registry.checked_name(f"run-{secrets.token_hex(3)}" if request.name is None else request.name)
    profile = load_profile(request.profile)
    provider, reason = choose(request.provider, profile, own_binaries=bool(request.binaries))
    version = _version(request, provider)
    if reason:
        progress(f"Using the {provider} provider ({reason})")
    for line in sweep(strict=False):
        progress(line)
    binaries = request.binaries and request.binaries.resolve()
    settled = replace(
        request, provider=provider, name=name, profile=profile, version=version, binaries=binaries
    )

    home = None
    try:
        with uninterrupted():
            home = registry.claim(name, provider=provider, keep=request.keep)
            atexit.register(_remove_at_exit, home)
        progress(f"Starting {name}: {provider}, Kubernetes {settled.version}, profile {profile.name}")
        if request.keep and (notice := untested_notice(version)):  # a run says it beside its results
            progress(notice)
        cluster = provider_named(provider).start(settled, home)
        if request.keep:
            home.kept_marker.touch()
        return cluster
    except BaseException:
        if home:
            remove(home)
        raise


def _version(request: ClusterRequest, provider: str) -> str:
    from harness.tools.binaries import CONTROL_PLANE, NODE, require_packaged, version_in
    from harness.tools.pins import supported_version

    if request.binaries:
        return version_in(request.binaries, CONTROL_PLANE + NODE * (provider == "native"), request.version)
    version = supported_version(request.version)
    if provider != "kind":
        require_packaged(version)
    return version


def attach(name: str) -> RunningCluster:
    """A cluster that another process started."""
    home = registry.find(name)
    return provider_named(home.provider).attach(home)


def down(name: str) -> None:
    """Remove a kept or abandoned cluster."""
    home = registry.find(name)
    if not (home.adopt() or home.kept_marker.exists()):
        raise HarnessError(f"cluster {name!r} is in use by process {home.owner}, and will end with it")
    remove(home)


def sweep(*, strict: bool = True) -> list[str]:
    """Remove the clusters whose owners died without keeping them, and say what became of each."""
    report, failed = [], False
    for home in registry.homes():
        if home.kept_marker.exists() or not home.adopt():
            continue
        try:
            if not home.kept_marker.exists():  # its owner may have kept it and left since the first look
                remove(home)
                report.append(f"Removed {home.name}, a {home.provider} cluster that a killed run left behind")
        except HarnessError as error:
            failed = True
            report.append(f"Cannot remove the abandoned cluster {home.name}: {error}")
        finally:
            home.release()
    if failed and strict:
        raise HarnessError("\n".join(report))
    return report


def remove(home: Home) -> None:
    """Remove a cluster and its record. Idempotent, and an impatient second Ctrl-C waits its turn."""
    with uninterrupted():
        if home.exists():
            home.kept_marker.unlink(missing_ok=True)
            provider_named(home.provider).remove(home)
        home.discard()


def _remove_at_exit(home: Home) -> None:
    if os.getpid() == home.owner and home.exists() and not home.kept_marker.exists():
        remove(home)
