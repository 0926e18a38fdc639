"""The closing summary by area, the job summary on GitHub, and the exit status."""

from __future__ import annotations

import html
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from harness.model.versions import minor_version, untested_notice
from harness.plugin._promise import skip_reason
from harness.plugin._session import LEFT_BEHIND
from harness.plugin._spellings import options
from harness.plugin._subjects import STAND_IN
from harness.terminal import table
from harness.verdict import EXIT_BAD_INPUT, Verdict

_COLUMNS = ("passed", "failed", "broken", "inconclusive", "skipped")
_MOST_JOB_LINES = 20


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Tally(config), "kube-harness-tally")


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(
    report: pytest.TestReport,
) -> tuple[str, str, tuple[str, dict[str, bool]]] | None:
    if report.failed and report.when != "teardown" and _property(report, "verdict") == "inconclusive":
        return "inconclusive", "?", ("INCONCLUSIVE", {"yellow": True})
    return None


class Tally:
    def __init__(self, config: pytest.Config) -> None:
        self._strict = bool(options(config).cluster_strict)
        self._reports: dict[str, pytest.TestReport] = {}  # for each test, the one that settled its verdict
        self._other_failures = 0
        self._skipped_modules: list[str] = []
        self._ran: set[str] = set()  # every test that was not skipped, ours or not
        self._cut_short = False
        self._workers_status = 0  # what xdist would not pass on

    def pytest_internalerror(self) -> None:
        self._cut_short, self._workers_status = True, pytest.ExitCode.INTERNAL_ERROR

    def pytest_keyboard_interrupt(self) -> None:
        self._cut_short = True

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object, error: object) -> None:
        self._cut_short |= error is not None
        if getattr(node, "workeroutput", {}).get(LEFT_BEHIND):
            self._workers_status = self._workers_status or EXIT_BAD_INPUT

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.skipped:
            self._skipped_modules.append(report.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when != "teardown":
            ran = not report.skipped or (report.when == "call" and hasattr(report, "wasxfail"))
            (self._ran.add if ran else self._ran.discard)(report.nodeid)
        verdict = _property(report, "verdict")
        if verdict and verdict != _property(self._reports.get(report.nodeid), "verdict"):
            self._reports[report.nodeid] = report
        elif report.failed:
            self._other_failures += 1

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        session.exitstatus = session.exitstatus or self._workers_status
        if (
            session.exitstatus == pytest.ExitCode.OK
            and self._strict
            and (self._having("skipped") or self._skipped_modules)
        ):
            session.exitstatus = Verdict.FAILED.exit_status
        elif session.exitstatus == pytest.ExitCode.OK and self._reports and not self._ran:
            session.exitstatus = Verdict.INCONCLUSIVE.exit_status
        elif session.exitstatus == pytest.ExitCode.TESTS_FAILED:
            if any(report.longreprtext.startswith("kube-harness: ") for report in self._having("broken")):
                session.exitstatus = EXIT_BAD_INPUT
            elif self._having("inconclusive") and not (
                self._strict or self._other_failures or self._having("failed", "broken")
            ):
                session.exitstatus = Verdict.INCONCLUSIVE.exit_status
        if self._reports and (path := os.environ.get("GITHUB_STEP_SUMMARY")):
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(self._job_summary())

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if not self._reports:
            return
        write = terminalreporter.write_line
        if doubtful := self._having("inconclusive"):
            terminalreporter.write_sep("=", "INCONCLUSIVE", yellow=True)
            for report in doubtful:
                write(f"{report.longreprtext}\n")
        terminalreporter.write_sep("=", self._cluster())
        for line in (*table(self._rows()), *self._counts()):
            write(line)
        reasons = Counter(skip_reason(report) for report in self._having("skipped"))
        for reason, count in reasons.most_common():
            write(f"skipped {count}: {reason}", yellow=True)
        if notice := untested_notice(minor_version(self._cluster())):
            write(notice, yellow=True)
        for line in (*self._targets(), self._behaviours_line()):
            write(line)
        if self._strict and (reasons or doubtful or self._skipped_modules):
            write("--cluster-strict: a skip or an inconclusive verdict fails the run", red=True)
        elif not self._ran:
            write("inconclusive: every test was skipped, so nothing was tested", yellow=True)

    def _having(self, *verdicts: str) -> list[pytest.TestReport]:
        return [report for report in self._reports.values() if _property(report, "verdict") in verdicts]

    def _cluster(self) -> str:
        return next(
            filter(None, (_property(report, "cluster") for report in self._reports.values())), "kube-harness"
        )

    def _rows(self) -> list[list[str]]:
        counts = Counter((_area(report), _property(report, "verdict")) for report in self._reports.values())
        areas = sorted({area for area, _ in counts})
        return [
            ["area", *_COLUMNS],
            *([area, *(str(counts[area, column] or "-") for column in _COLUMNS)] for area in areas),
        ]

    def _counts(self) -> list[str]:
        """How much the checkers judged, over all the tests."""
        counts = [one for report in self._reports.values() for one in getattr(report, "checker_counts", ())]
        if not counts:
            return []
        from harness.checkers.core.counts import Counts, counts_table

        return ["", *counts_table(map(Counts.from_json, counts)), ""]

    def _targets(self) -> list[str]:
        return sorted(
            {
                f"{_property(report, 'subject')} results are against {_property(report, 'subject_target')}"
                for report in self._reports.values()
                if _property(report, "subject")
            }
        )

    def _behaviours_line(self) -> str:
        """A behaviour held only if every test of it passed, and for real only if none met a stand-in."""
        every = _behaviours(list(self._reports.values()))
        held = every - _behaviours(self._having(*_COLUMNS[1:]))
        caveat = ", but not every test ran to its end" if self._cut_short else ""
        stood_in = [report for report in self._having("passed") if _property(report, "shown_on") == STAND_IN]
        if count := len(held & _behaviours(stood_in) if every else stood_in):
            caveat = f", {count} of them only on a stand-in{caveat}"
        if every:
            return f"{len(held)} of {len(every)} behaviours held{caveat}"
        return f"{len(self._having('passed'))} of {len(self._reports)} tests passed{caveat}"

    def _job_summary(self) -> str:
        header, *rows = self._rows()
        lines = [f"### {self._cluster()}: {self._behaviours_line()}", ""]
        if notice := untested_notice(minor_version(self._cluster())):
            lines += [notice, ""]
        lines += ["| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header))]
        lines += [
            "| " + " | ".join([re.sub(r"[^\w .()-]", "?", area), *counts]) + " |" for area, *counts in rows
        ]
        for line in self._targets():
            lines += ["", f"<p>{html.escape(line)}.</p>"]
        for report in self._having("failed", "broken", "inconclusive")[:_MOST_JOB_LINES]:
            lines += ["", f"<pre>{html.escape(report.longreprtext[:2000])}</pre>"]
        return "\n".join([*lines, "", ""])


def _property(report: pytest.TestReport | None, name: str) -> str:
    return str(dict(getattr(report, "user_properties", ())).get(name, ""))


def _area(report: pytest.TestReport) -> str:
    area, shown_on = _property(report, "area"), _property(report, "shown_on")
    return f"{area} ({shown_on})" if shown_on else area


def _behaviours(reports: list[pytest.TestReport]) -> set[object]:
    return {value for report in reports for name, value in report.user_properties if name == "behaviour"}
