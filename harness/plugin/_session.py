"""The one cluster of a pytest process, started when a test first asks for it."""

from __future__ import annotations

import os
import re
import signal
import threading
from contextlib import nullcontext, redirect_stderr
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import pytest

from harness.errors import HarnessError
from harness.plugin._spellings import options
from harness.terminal import progress

if TYPE_CHECKING:
    from harness.kube.api import Api
    from harness.providers.base import ClusterRequest, RunningCluster


class NoCluster(Exception):
    """The cluster did not start, which ends the run."""


class Provision:
    def __init__(self, config: pytest.Config) -> None:
        from harness import providers
        from harness.kube.api import Api

        unwind_on_sigterm(config)
        self.terminal = _real_stderr(config)
        self.namespaces: list[str] = []
        self._keep = bool(options(config).cluster_keep)
        with redirect_stderr(self.terminal):
            self.running: RunningCluster = providers.start(_request(config))
        config.stash[PROVISION] = self  # from here on it is torn down, whatever happens
        self.api: Api = Api(self.running.kubeconfig, self.running.context)
        self.git_version = str(self.api.request("GET", "/version")["gitVersion"])

    def describe(self) -> str:
        nodes = ", with simulated nodes" if self.running.simulated else ""
        return f"Kubernetes {self.api.version_text} on {self.running.provider}{nodes}"

    def close(self) -> None:
        from harness.cluster.teardown import await_namespaces_gone

        with self.terminal, redirect_stderr(self.terminal):
            try:
                if self.namespaces and (self._keep or self.running.provider == "existing"):
                    await_namespaces_gone(self.api, self.namespaces)
            finally:
                if not self._keep:
                    self.running.down()
                elif self.running.provider != "existing":
                    progress(f"\nkept: export KUBECONFIG={self.running.kubeconfig}")
                    progress(f"remove it with: kube-harness down --name {self.running.name}")


PROVISION = pytest.StashKey[Provision]()
LEFT_BEHIND = "kube_harness_left_behind"  # what an xdist worker says of a cluster that it could not remove
_FAILURE = pytest.StashKey[str]()


def provision(config: pytest.Config) -> Provision:
    __tracebackhide__ = True
    if PROVISION not in config.stash and _FAILURE not in config.stash:
        try:
            Provision(config)
        except HarnessError as error:
            config.stash[_FAILURE] = str(error)
    if _FAILURE in config.stash:
        raise NoCluster(config.stash[_FAILURE])
    return config.stash[PROVISION]


def expects_clusters(config: pytest.Config) -> bool:
    """Whether the command line shows it, before any test is collected."""
    provider, marks = options(config).cluster_provider, config.option.markexpr
    return bool(provider or re.search(r"\b(conformance|chaos)\b", marks))


def reports_directory(config: pytest.Config) -> Path:
    return config.invocation_params.dir / str(options(config).cluster_reports)


def unwind_on_sigterm(config: pytest.Config) -> None:
    """pytest runs no teardown on SIGTERM, so make it a Ctrl-C."""

    def interrupt(_number: int, _frame: object) -> None:
        # Python drops an exception that is raised inside a finalizer. The run then stops after this test.
        for name in ("session", "dsession"):
            if session := config.pluginmanager.getplugin(name):
                session.shouldstop = "terminated"
        raise KeyboardInterrupt

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, interrupt)


def _request(config: pytest.Config) -> ClusterRequest:
    from harness.providers.base import ClusterRequest

    option = options(config)

    def path(given: str | None) -> Path | None:
        return config.invocation_params.dir / Path(given).expanduser() if given else None

    return ClusterRequest(
        provider=option.cluster_provider,
        profile=option.cluster_profile,
        version=option.cluster_version,
        keep=option.cluster_keep,
        kubeconfig=path(option.cluster_kubeconfig),
        context=option.cluster_context,
        disposable=option.cluster_disposable,
        stress_image=option.cluster_stress_image,
        node_image=option.cluster_node_image,
        binaries=path(option.cluster_binaries),
    )


def _real_stderr(config: pytest.Config) -> TextIO:
    """Progress must show while pytest captures output."""
    capture = config.pluginmanager.getplugin("capturemanager")
    with capture.global_and_fixture_disabled() if capture else nullcontext():
        return os.fdopen(os.dup(2), "w", buffering=1, errors="replace")
