"""Runs each defect's test with the defect in force, and passes it only if it fails as the defect says."""

from collections.abc import Generator, Iterator, Sequence
from typing import Any

import pytest

from evidence.defect import Defect, Trial, all_defects
from evidence.edits import wrong_webhook_image
from evidence.impatience import cut_waits_short
from harness.verdict import Verdict

_DEFECT = pytest.StashKey[Defect]()
_TRIAL = pytest.StashKey[Trial]()
_CAUGHT_BY = "caught by"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("evidence").addoption
    add("--defects", default="", metavar="IDS", help="those of these behaviours or areas, as in PRI-2,QUO")
    add("--patient", action="store_true", help="let every wait run its course")


def test_for(defect: Defect, items: Sequence[pytest.Item]) -> pytest.Function:
    found = [
        item
        for item in items
        if isinstance(item, pytest.Function)
        and any(defect.behaviour in mark.args for mark in item.iter_markers("behaviour"))
        and defect.test in item.name
    ]
    if len(found) != 1:
        raise pytest.UsageError(f"{defect.name} must name one test of its behaviour, not {len(found)}")
    return found[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    def names(defect: Defect) -> set[str]:
        return {defect.behaviour, defect.behaviour.partition("-")[0]}

    wanted = set(filter(None, config.option.defects.split(",")))
    if unknown := wanted.difference(*map(names, all_defects())):
        raise pytest.UsageError(f"there is no defect for {', '.join(sorted(unknown))}")
    trials = [(test_for(one, items), one) for one in all_defects() if not wanted or wanted & names(one)]
    trials.sort(key=lambda trial: items.index(trial[0]))  # the suites' order keeps restarts few
    items[:] = [_copy(test, defect) for test, defect in trials]


def _copy(test: pytest.Function, defect: Defect) -> pytest.Function:
    copy = pytest.Function.from_parent(
        test.parent,
        name=f"{defect.name}-{test.name}",
        originalname=f"{defect.name}-{test.originalname}",  # the test's id is made from this
        callobj=test.obj,
        callspec=getattr(test, "callspec", None),
        fixtureinfo=test._fixtureinfo,
    )
    copy.stash[_DEFECT] = defect
    return copy


@pytest.fixture(scope="session", autouse=True)
def _wrong_webhook(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    with wrong_webhook_image(tmp_path_factory.mktemp("webhook")):
        yield


@pytest.fixture(autouse=True)
def _defect(request: pytest.FixtureRequest) -> None:
    trial = request.node.stash[_TRIAL] = Trial(request.node.stash[_DEFECT], request.getfixturevalue)
    if trial.defect.final and not request.config.option.patient:
        cut_waits_short(trial)
    for means in trial.defect.means:
        means.apply(trial)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item: pytest.Item) -> None:
    if trial := item.stash.get(_TRIAL, None):
        trial.undo.close()


@pytest.hookimpl(wrapper=True, tryfirst=True)  # outside the harness's own, which gives the verdict
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    facts = dict(report.user_properties)
    # With no verdict, the harness's summary does not say that these behaviours held.
    report.user_properties = [pair for pair in report.user_properties if pair[0] != "verdict"]
    if report.when == "call" and not report.skipped:
        defect, failure = item.stash[_DEFECT], str(call.excinfo.value) if call.excinfo else ""
        if miss := why_missed(defect, str(facts.get("failed_by") or facts.get("verdict")), failure):
            report.outcome = "failed"
            report.longrepr = f"{defect.behaviour}, when {defect.does}: {miss}\n{report.longreprtext}"
        else:
            report.outcome, report.longrepr = "passed", None
            caught = [f"{defect.behaviour}, when {defect.does}", *failure.splitlines()[:2]]
            report.user_properties.append((_CAUGHT_BY, "\n  ".join(caught)))
    return report


def why_missed(defect: Defect, verdict: str, failure: str) -> str | None:
    if verdict == "failed":
        return None if defect.explains(failure) else f"the test failed, but not with {defect.fails!r}"
    return {
        "passed": "the test passed",
        "checkers": "the test passed its own check; only the checkers objected",
    }.get(verdict, f"the test was {verdict}, so its check was never made")


def pytest_sessionfinish(session: pytest.Session) -> None:
    terminal: Any = session.config.pluginmanager.getplugin("terminalreporter")
    if session.exitstatus == pytest.ExitCode.OK and terminal and terminal.stats.get("skipped"):
        session.exitstatus = Verdict.INCONCLUSIVE.exit_status


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    stats = terminalreporter.stats
    caught = stats.get("passed", [])
    for report in caught if config.get_verbosity() > 0 else ():
        terminalreporter.write_line(dict(report.user_properties)[_CAUGHT_BY])
    tried = {report.nodeid for reports in stats.values() for report in reports if hasattr(report, "when")}
    if tried:
        terminalreporter.write_line(f"{len(caught)} of {len(tried)} defects caught")
