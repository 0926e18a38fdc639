"""Each test's verdict, and how it reads when it is not a pass."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import pytest

from harness.errors import HarnessError, Inconclusive, SetupFailed, Unsupported
from harness.plugin._promise import area_of, behaviours_of, headline_of, uses_harness
from harness.plugin._session import PROVISION, NoCluster
from harness.plugin.fixtures import CLUSTER
from harness.verdict import Verdict

if TYPE_CHECKING:
    from harness.checkers import Finding
    from harness.checkers.core.counts import Counts
    from harness.cluster import Cluster

FINDINGS: pytest.StashKey[list[Finding]] = pytest.StashKey()
COUNTS: pytest.StashKey[list[Counts]] = pytest.StashKey()
_SKIPS = (pytest.skip.Exception, pytest.xfail.Exception)


def pytest_itemcollected(item: pytest.Item) -> None:
    if uses_harness(item):
        item.user_properties += [("behaviour", name) for name in behaviours_of(item)]


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    with _lacks_skip(item):
        yield


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    with _lacks_skip(item), _history_judged(item):
        yield


@pytest.hookimpl(wrapper=True)  # outside pytest's own, which applies xfail
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if not uses_harness(item):
        return report
    error = call.excinfo.value if call.excinfo else None
    if report.skipped and hasattr(report, "wasxfail") and not _xfail_excuses(item, report, error):
        report.outcome = "failed"
        del report.wasxfail
    if report.when == "call" or not report.passed:
        _record(item, report, "area", area_of(item))
        _record(item, report, "verdict", _verdict(report, error))
        if session := item.config.stash.get(PROVISION, None):
            _record(item, report, "cluster", session.describe())
        # As plain data, which xdist carries from a worker.
        vars(report)["checker_counts"] = [one.as_json() for one in item.stash.get(COUNTS, ())]
    if isinstance(error, NoCluster):
        report.longrepr = f"kube-harness: {error}"
        item.session.shouldstop = "there is no cluster to test"
    elif report.failed and call.excinfo and _speaks_for_itself(error) and not item.config.option.fulltrace:
        report.longrepr = _account(item, call.excinfo)
    return report


@contextmanager
def _lacks_skip(item: pytest.Item) -> Iterator[None]:
    __tracebackhide__ = True
    try:
        yield
    except Unsupported as error:
        raise pytest.skip.Exception(str(error), _use_item_location=True) from None
    except HarnessError as error:
        from harness.cluster.guards import UnusableImage

        if isinstance(error, UnusableImage):
            raise NoCluster(error) from None
        session = item.config.stash.get(PROVISION, None)
        permission = getattr(error, "missing_permission", None)
        if permission and session and session.running.provider == "existing":
            raise pytest.skip.Exception(f"this user {permission}", _use_item_location=True) from None
        raise


@contextmanager
def _history_judged(item: pytest.Item) -> Iterator[None]:
    """The checkers have their say on every test, so that it can catch what it was not looking for."""
    __tracebackhide__ = True
    try:
        yield
    except (AssertionError, Inconclusive, SetupFailed, HarnessError, *_SKIPS) as error:
        if cluster := item.stash.get(CLUSTER, None):
            with suppress(Inconclusive):
                cluster.recorder.catch_up()
            broken = _findings(item, cluster)[Verdict.FAILED]
            if broken and not isinstance(error, AssertionError):  # a broken rule outranks doubt, or a skip
                raise _failed_by_checkers(item, broken) from error
            for finding in broken:
                error.add_note(finding)
        raise
    if cluster := item.stash.get(CLUSTER, None):
        cluster.recorder.catch_up()
        findings = _findings(item, cluster)
        if broken := findings[Verdict.FAILED]:
            raise _failed_by_checkers(item, broken)
        if doubts := findings[Verdict.INCONCLUSIVE]:
            raise Inconclusive("\n".join(["the checkers could not judge the history", *doubts]))


def _findings(item: pytest.Item, cluster: Cluster) -> dict[Verdict, list[str]]:
    from harness.checkers.core.live import judge_live

    findings, counts = judge_live(cluster.recorder)
    item.stash[FINDINGS], item.stash[COUNTS] = findings, counts
    item.user_properties += [(f"checker {one.checker}", str(one)) for one in counts]
    return {verdict: [str(one) for one in findings if one.verdict == verdict] for verdict in Verdict}


def _failed_by_checkers(item: pytest.Item, findings: list[str]) -> AssertionError:
    item.user_properties.append(("failed_by", "checkers"))
    return AssertionError(
        "\n".join(["the history breaks a rule that the test was not looking for", *findings])
    )


def _verdict(report: pytest.TestReport, error: BaseException | None) -> str:
    return _kind_of_failure(report, error) if report.failed else report.outcome


def _xfail_excuses(item: pytest.Item, report: pytest.TestReport, error: BaseException | None) -> bool:
    """A bare xfail expects the test's own check to fail, so it must not hide that the check never ran."""
    if any(finding.verdict == Verdict.FAILED for finding in item.stash.get(FINDINGS, ())):
        return False
    expected = filter(None, (mark.kwargs.get("raises") for mark in item.iter_markers("xfail")))
    named = isinstance(error, _SKIPS) or any(
        isinstance(error, one) if isinstance(one, type | tuple) else one.matches(error) for one in expected
    )
    return named or _kind_of_failure(report, error) == "failed"


def _kind_of_failure(report: pytest.TestReport, error: BaseException | None) -> str:
    """`broken` means that the promise was never put to the test."""
    if isinstance(error, Inconclusive):
        return "inconclusive"
    checked = report.when == "call" and (
        error is None or isinstance(error, AssertionError | pytest.fail.Exception)
    )
    return "failed" if checked else "broken"


def _record(item: pytest.Item, report: pytest.TestReport, name: str, value: str) -> None:
    """A teardown that breaks spoils a pass, but hides no failure."""
    if dict(item.user_properties).get(name, "passed") == "passed":
        item.user_properties[:] = [*(pair for pair in item.user_properties if pair[0] != name), (name, value)]
    report.user_properties = list(item.user_properties)


def _speaks_for_itself(error: BaseException | None) -> bool:
    return isinstance(error, AssertionError | Inconclusive | SetupFailed | HarnessError)


def _account(item: pytest.Item, excinfo: pytest.ExceptionInfo[BaseException]) -> str:
    """The promise, then the numbers, then where to look. No traceback."""
    error = excinfo.value
    label = (
        "inconclusive: "
        if isinstance(error, Inconclusive)
        else ""
        if isinstance(error, AssertionError)
        else "broken set-up: "
    )
    lines = [label + (str(error) or type(error).__name__), *getattr(error, "__notes__", ())]
    for entry in reversed(excinfo.traceback):
        if entry.path == item.path:
            lines.append(f"test:    {os.path.relpath(item.path)}:{entry.lineno + 1}")
            break
    if cluster := item.stash.get(CLUSTER, None):
        lines.append(f"history: {os.path.relpath(cluster.recorder.path)}")
    return f"{headline_of(item)}\n" + textwrap.indent("\n".join(lines), "  ")
