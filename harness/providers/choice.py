"""Which provider serves a request."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Protocol, cast

from harness.errors import HarnessError
from harness.providers.base import ClusterRequest, RunningCluster
from harness.providers.registry import Home

if TYPE_CHECKING:
    from harness.providers.profile import Profile

PREFERENCE = ("kind", "native", "sim")
_BUT = "a cluster that you already have can still be tested: --cluster-kubeconfig FILE"


class Provider(Protocol):
    """A module that makes clusters."""

    def obstacle(self) -> str | None:
        """Why this machine cannot run it, and the fix. Quick, and downloads nothing."""

    def versions(self) -> list[str]:
        """Those that it can start here with no programs of the user's, oldest first. Downloads nothing."""

    def start(self, request: ClusterRequest, home: Home) -> RunningCluster:
        """The request has a name, a loaded profile and a known version. On failure the caller cleans up."""

    def attach(self, home: Home) -> RunningCluster: ...

    def remove(self, home: Home) -> None:
        """Remove what a start, finished or not, made outside the home. Idempotent."""


def provider_named(name: str) -> Provider:
    if name not in PREFERENCE:
        raise HarnessError(f"there is no provider {name!r}: choose one of {', '.join(PREFERENCE)}, existing")
    return cast(Provider, importlib.import_module(f"harness.providers.{name}"))


def choose_provider(provider: str | None = None, profile: str | None = None) -> str:
    """The provider that a run with these options would use."""
    from harness.providers.profile import load_profile

    return choose(provider, load_profile(profile))[0]


def choose(wish: str | None, profile: Profile, *, own_binaries: bool = False) -> tuple[str, str]:
    """A provider that can run here, and the reason for it unless it was asked for."""
    reason = ""
    if profile.kind_configuration is not None:
        if wish not in (None, "kind"):
            raise HarnessError(f"{profile.path} is a kind configuration, which only the kind provider reads")
        wish, reason = "kind", f"{profile.path} is a kind configuration"
    if wish == "kind" and own_binaries:
        raise HarnessError("kind takes its programs from a node image, not a directory: use native or sim")
    if wish is not None:
        if obstacle := provider_named(wish).obstacle():
            raise HarnessError(f"the {wish} provider cannot run here: {obstacle}")
        return wish, reason

    passed_over: list[str] = []
    for name in PREFERENCE:
        if name == "kind" and own_binaries:
            passed_over.append("kind takes no directory of programs")
            continue
        if (obstacle := provider_named(name).obstacle()) is None:
            return name, "; ".join(passed_over) or "it is the first choice, and can run here"
        passed_over.append(f"{name} cannot run here: {obstacle}")
    raise HarnessError("\n  ".join(["no provider can start a cluster on this machine", *passed_over, _BUT]))
