"""Options and fixtures for chaos runs."""

from __future__ import annotations

import argparse
import math
import os
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from harness.errors import HarnessError, Inconclusive
from harness.plugin._session import reports_directory
from harness.plugin._spellings import adder, options
from harness.verdict import Verdict

if TYPE_CHECKING:
    from harness.faults.mix import Mix
    from harness.faults.schedule import Round

_REPLAY: pytest.StashKey[list[Round]] = pytest.StashKey()
_LONGEST_RUN = 24 * 3600


def pytest_addoption(parser: pytest.Parser) -> None:
    add = adder(parser)
    add(
        "--chaos-seed",
        type=int,
        default=1,
        metavar="N",
        help="the seed of the random mix of faults (default: 1)",
    )
    add(
        "--chaos-duration",
        type=_duration,
        default=30,
        metavar="TIME",
        help="how long the random mix starts new rounds, such as 90s or 10m (default: 30s)",
    )
    add("--chaos-replay", type=Path, metavar="FILE", help="play a stored schedule in place of a random one")
    add(
        "--chaos-abort-error-rate",
        type=_share,
        metavar="SHARE",
        help="undo the faults and stop when a load loses more than this, such as 0.5, over five seconds",
    )


def pytest_configure(config: pytest.Config) -> None:
    if options(config).chaos_replay:
        from harness.faults.schedule import read_schedule

        try:
            config.stash[_REPLAY] = read_schedule(options(config).chaos_replay)
        except HarnessError as error:
            raise pytest.UsageError(str(error)) from None
        except Inconclusive as error:
            pytest.exit(f"inconclusive: {error}", Verdict.INCONCLUSIVE.exit_status)


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, object, object]:
    __tracebackhide__ = True
    error_rate = options(pyfuncitem.config).chaos_abort_error_rate
    if error_rate is None or "cluster" not in pyfuncitem.funcargs:
        return (yield)

    from harness.faults.abort import Aborted, abort_when
    from harness.plugin.fixtures import CLUSTER

    try:
        with abort_when(pyfuncitem.stash[CLUSTER], error_rate=error_rate):
            return (yield)
    except Aborted:
        pyfuncitem.session.shouldfail = "the abort condition was met"
        raise


@pytest.fixture
def fault_mix(pytestconfig: pytest.Config) -> Mix:
    """A random run of faults, as the --chaos options describe it. Call its `play(cluster, nodes=, workload=,
    quota=)`.
    """
    from harness.faults.mix import Mix

    option = options(pytestconfig)
    path = (
        option.chaos_replay
        or reports_directory(pytestconfig) / "schedules" / f"seed-{option.chaos_seed}.json"
    )
    return Mix(
        option.chaos_seed,
        option.chaos_duration,
        Path(os.path.relpath(path)),
        pytestconfig.stash.get(_REPLAY, None),
    )


def _duration(text: str) -> float:
    unit = {"s": 1, "m": 60, "h": 3600}.get(text[-1:])
    seconds = _number(text[:-1] if unit else text) * (unit or 1)
    if not 0 < seconds <= _LONGEST_RUN:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time of up to 24h, such as 90s or 10m")
    return seconds


def _share(text: str) -> float:
    share = _number(text[:-1]) / 100 if text.endswith("%") else _number(text)
    if not 0 <= share < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a share from 0 to below 1, such as 0.2 or 20%")
    return share


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
