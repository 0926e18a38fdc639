"""The fixtures, and the life of the session's cluster."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from harness.errors import HarnessError
from harness.plugin._promise import OPENED_A_CLUSTER, behaviours_of, headline_of
from harness.plugin._session import (
    LEFT_BEHIND,
    PROVISION,
    expects_clusters,
    provision,
    reports_directory,
    unwind_on_sigterm,
)
from harness.terminal import progress
from harness.verdict import EXIT_BAD_INPUT

if TYPE_CHECKING:
    from harness.cluster import Cluster, Namespace
    from harness.expect import Expect
    from harness.providers.base import RunningCluster

CLUSTER: pytest.StashKey[Cluster] = pytest.StashKey()
_UNFINISHED = pytest.StashKey[bool]()
_HISTORY_NAMES = pytest.StashKey[dict[str, str]]()


@pytest.fixture(scope="session")
def running_cluster(pytestconfig: pytest.Config) -> RunningCluster:
    """The session's cluster, with its `kubeconfig`, `provider` and `profile` (which has a `path`, and is None
    on an existing cluster). Each xdist worker has its own.
    """
    return provision(pytestconfig).running


@pytest.fixture
def cluster(request: pytest.FixtureRequest, running_cluster: RunningCluster) -> Iterator[Cluster]:
    """The cluster, recorded for this test. What the test makes through it is undone afterwards."""
    from harness.cluster import open_cluster
    from harness.plugin._narration import Narration

    request.node.stash[OPENED_A_CLUSTER] = True
    session = provision(request.config)
    title = headline_of(request.node)
    with (
        Narration(session.terminal, behaviours_of(request.node) or [request.node.name]) as narration,
        open_cluster(
            running_cluster, session.api, _history_path(request.node), title=title, narrator=narration.step
        ) as opened,
    ):
        request.node.stash[CLUSTER] = opened
        request.node.stash[_UNFINISHED] = True
        yield opened
        if request.node.stash.get(_UNFINISHED, False):  # so that nobody later takes it for a whole history
            opened.recorder.close(catch_up=False)
        del request.node.stash[CLUSTER]
        session.namespaces += [namespace.name for namespace in opened.namespaces]


@pytest.fixture(scope="session")
def shared_cluster(pytestconfig: pytest.Config) -> Callable[[str], AbstractContextManager[Cluster]]:
    """`with shared_cluster(name) as cluster`, for a fixture that outlives one test."""
    from harness.cluster import open_cluster

    @contextmanager
    def share(name: str) -> Iterator[Cluster]:
        session = provision(pytestconfig)
        stem = "-".join(filter(None, [name, os.environ.get("PYTEST_XDIST_WORKER")]))
        history = reports_directory(pytestconfig) / "history" / f"{stem}.jsonl"
        with open_cluster(session.running, session.api, history, title=name) as opened:
            yield opened
        session.namespaces += [namespace.name for namespace in opened.namespaces]

    return share


@pytest.fixture
def namespace(request: pytest.FixtureRequest, cluster: Cluster) -> Namespace:
    """A namespace of this test's own."""
    return cluster.namespace(next(iter(behaviours_of(request.node)), request.node.name.removeprefix("test_")))


@pytest.fixture
def expect(cluster: Cluster) -> Expect:
    """Expectations on this test's history: eventually, throughout, in_order, now, refused."""
    from harness.expect import Expect

    return Expect(cluster.recorder)


def pytest_sessionstart(session: pytest.Session) -> None:
    # An xdist controller starts no cluster itself, but must outlive a SIGTERM to stop the workers that do.
    if expects_clusters(session.config):
        unwind_on_sigterm(session.config)


def pytest_runtest_setup(item: pytest.Item) -> None:
    if capabilities := [name for mark in item.iter_markers("needs") for name in mark.args]:
        from harness.cluster.scenario import require

        require(provision(item.config).running, *capabilities)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item: pytest.Item) -> None:
    """After Ctrl-C this is not called, and the fixtures are torn down as the session ends."""
    item.stash[_UNFINISHED] = False


def pytest_unconfigure(config: pytest.Config) -> None:
    _close(config)


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    try:
        _close(session.config)
    except HarnessError as error:
        progress(f"\nkube-harness: {error}")
        session.exitstatus = session.exitstatus or EXIT_BAD_INPUT
        getattr(session.config, "workeroutput", {})[LEFT_BEHIND] = True  # a worker's own status is lost


def _close(config: pytest.Config) -> None:
    """Called again at the very end, since an interrupt can cut the session's own finish short."""
    if session := config.stash.get(PROVISION, None):
        del config.stash[PROVISION]
        session.close()


def _history_path(item: pytest.Item) -> Path:
    """Named after the behaviour. Every xdist worker collects the same tests, so they agree on the numbers."""
    if _HISTORY_NAMES not in item.config.stash:
        names = item.config.stash[_HISTORY_NAMES] = {}
        uses: Counter[str] = Counter()
        for one in item.session.items:
            stem = re.sub(r"[^a-z0-9]+", "-", next(iter(behaviours_of(one)), one.name).lower())[:80].strip(
                "-"
            )
            uses[stem] += 1
            names[one.nodeid] = stem if uses[stem] == 1 else f"{stem}.{uses[stem]}"
    return (
        reports_directory(item.config) / "history" / f"{item.config.stash[_HISTORY_NAMES][item.nodeid]}.jsonl"
    )
