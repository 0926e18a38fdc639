"""The `armada` fixture, the options that point it at an installation, and the label on its results."""

from __future__ import annotations

import argparse
import secrets
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from harness.errors import HarnessError
from harness.plugin._spellings import adder, options
from harness.plugin._subjects import record_subject
from harness.terminal import progress
from harness.verdict import EXIT_BAD_INPUT

if TYPE_CHECKING:
    from harness.cluster import Cluster, Namespace
    from harness.subjects.armada.client.scenario import Armada
    from harness.subjects.armada.client.target import Target

_ARMADA: pytest.StashKey[Armada] = pytest.StashKey()
_ROLES = ("default", "preemptible", "urgent")
_STOCK_OVERRIDE = "armada-default"
_ABOUT_AN_INSTALLATION = ("ca", "credentials", "guest_credentials", "class", "class_override", "keep_class")


def pytest_addoption(parser: pytest.Parser) -> None:
    add = adder(parser)
    add(
        "--armada-url",
        metavar="HOST:PORT",
        help="test this installation, with TLS unless it is on loopback; http:// or https:// settles that",
    )
    add("--armada-ca", type=Path, metavar="FILE", help="trust this authority for TLS")
    add(
        "--armada-credentials",
        type=Path,
        metavar="FILE",
        help="USER:PASSWORD or a bearer token, of a user who may create, use and delete queues",
    )
    add("--armada-guest-credentials", type=Path, metavar="FILE", help="of a user with no global permission")
    add(
        "--armada-class",
        type=_class,
        action="append",
        metavar="ROLE=NAME",
        help="your class for a role: default (armada-default; not preemptible), preemptible "
        "(armada-preemptible; the same priority) or urgent (higher, and not preemptible)",
    )
    add(
        "--armada-class-override",
        metavar="NAME",
        help="its priorityClassNameOverride: armada-default unless given, or ''",
    )
    add("--armada-keep-class", action="store_true", default=None, help="it sets no priorityClassNameOverride")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """Find a wrong option or a dead endpoint once, before any test."""
    try:
        _check(options(config))
    except HarnessError as error:
        progress(f"kube-harness: {error}")
        return EXIT_BAD_INPUT
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if {"armada", "armada_class_override"} <= set(getattr(item, "fixturenames", ())):
        from harness.subjects.armada import require_extra

        require_extra()


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, object]:
    """The checkers must see all that the test saw."""
    __tracebackhide__ = True
    try:
        return (yield)
    finally:
        if opened := pyfuncitem.stash.get(_ARMADA, None):
            for queue in opened.queues:
                queue.flush()


@pytest.fixture
def armada_class_override(pytestconfig: pytest.Config) -> str | None:
    """The target's priorityClassNameOverride. Parametrize it to give the bundled scheduler another."""
    return declared_override(pytestconfig)


@pytest.fixture
def armada(
    request: pytest.FixtureRequest, cluster: Cluster, namespace: Namespace, armada_class_override: str | None
) -> Iterator[Armada]:
    """Armada's API, with queues of this test's own: --armada-url, or else a bundled scheduler."""
    from harness.subjects.armada.client.scenario import open_armada

    option = options(request.config)
    with (
        nullcontext(_installation(option))
        if option.armada_url
        else _bundled(cluster, armada_class_override, request.getfixturevalue("tmp_path"))
    ) as target:
        request.node.user_properties.append(("armada_target", target.label))
        record_subject(request.node, "Armada", target.label, stand_in=target.bundled)
        with open_armada(target, cluster, namespace) as opened:
            request.node.stash[_ARMADA] = opened
            yield opened
            del request.node.stash[_ARMADA]


def declared_override(config: pytest.Config) -> str | None:
    if options(config).armada_keep_class:
        return None
    override: str | None = options(config).armada_class_override
    return _STOCK_OVERRIDE if override is None else override


@contextmanager
def _bundled(cluster: Cluster, class_override: str | None, directory: Path) -> Iterator[Target]:
    from harness.capability import Capability
    from harness.cluster.scenario import RUN_LABEL
    from harness.subjects.armada.client.target import STOCK_NAMES, URGENT, Target
    from harness.subjects.armada.credentials import Credentials
    from harness.subjects.armada.scheduler.server import serving
    from harness.subjects.armada.scheduler.settings import URGENT_CLASS, Settings
    from harness.undo import DeleteAll

    cluster.require(Capability.CLUSTER_WIDE)
    operator, guest = directory / "operator", directory / "guest"
    for path in (operator, guest):
        path.write_text(f"{path.name}:{secrets.token_hex()}")
    settings = Settings(
        class_override=class_override, administrator=Credentials.read(operator), guest=Credentials.read(guest)
    )
    # In case this process is killed.
    cluster.journal.add(DeleteAll("PriorityClass", None, f"{RUN_LABEL}={cluster.run}"))
    with serving(cluster.api, settings, labels={RUN_LABEL: cluster.run}) as scheduler:
        classes = STOCK_NAMES | {URGENT: URGENT_CLASS.name}
        yield Target(
            url=scheduler.address,
            bundled=True,
            credentials=operator,
            guest_credentials=guest,
            classes=classes,
        )


def _installation(option: argparse.Namespace) -> Target:
    from harness.subjects.armada.client.target import STOCK_NAMES, Target

    target = Target(
        url=option.armada_url,
        ca=option.armada_ca,
        credentials=option.armada_credentials,
        guest_credentials=option.armada_guest_credentials,
        classes=STOCK_NAMES | dict(option.armada_class or ()),
    )
    with target.connect() as connection:
        return replace(target, bundled=connection.is_stand_in)


def _check(option: argparse.Namespace) -> None:
    if option.armada_url is None:
        for name in _ABOUT_AN_INSTALLATION:
            if getattr(option, f"armada_{name}") is not None:
                raise HarnessError(f"--armada-{name.replace('_', '-')} needs --armada-url")
        return
    if not option.cluster_kubeconfig:
        raise HarnessError("--armada-url needs --cluster-kubeconfig, for the cluster where its jobs run")
    if option.armada_keep_class and option.armada_class_override is not None:
        raise HarnessError("--armada-keep-class and --armada-class-override contradict each other")
    from harness.subjects.armada import require_extra

    require_extra()
    target = _installation(option)
    with target.connect(as_guest=bool(target.guest_credentials)):
        pass


def _class(text: str) -> tuple[str, str]:
    role, _, name = text.partition("=")
    if role not in _ROLES or not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not ROLE=NAME with a role of {', '.join(_ROLES)}")
    return role, name
