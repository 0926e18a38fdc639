"""`kube-harness run`: pytest on the bundled suites, then the Allure page."""

import os
from pathlib import Path

import pytest

from harness.bundled import SUITES
from harness.errors import HarnessError
from harness.terminal import progress
from harness.verdict import EXIT_BAD_INPUT


class _Witness:
    """Learns from the run where its reports go, and whether there is anything to report."""

    def __init__(self) -> None:
        self.reports: Path | None = None
        self.tests_ran = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        """Other tests would be deselected for want of a mark, and the run would pass without them."""
        for word in config.args:
            if not _is_bundled(word):
                raise pytest.UsageError(f"{word} is not part of the bundled suites: run it with pytest")

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        from harness.plugin._session import reports_directory
        from harness.report.allure_page import RESULTS

        reports = reports_directory(session.config)
        if session.config.option.allure_report_dir == str(reports / RESULTS):  # and not the user's own
            self.reports = reports

    def pytest_runtest_logreport(self) -> None:
        self.tests_ran = True


def _is_bundled(word: str) -> bool:
    return Path(word.partition("::")[0]).resolve().is_relative_to(SUITES)


def main(arguments: list[str]) -> int:
    # Whatever project this is run in, its pytest settings and conftest files are not meant for these suites.
    isolation = [
        "-c",
        os.devnull,
        f"--rootdir={SUITES.parent}",
        f"--confcutdir={SUITES}",
        "-p",
        "no:cacheprovider",
    ]
    # This command has imported the package before pytest could. Only a copy that is not editable shows it.
    isolation += ["-W", "ignore:Module already imported so cannot be rewritten; harness"]
    chosen = any(_is_bundled(word) for word in arguments if word[:1] != "-")
    witness = _Witness()
    status = pytest.main(
        [*isolation, *([] if chosen else ["-m", "conformance", str(SUITES)]), *arguments], [witness]
    )
    if status in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.NO_TESTS_COLLECTED):
        return EXIT_BAD_INPUT
    if witness.reports and witness.tests_ran and status != pytest.ExitCode.INTERRUPTED:
        from harness.report.allure_page import write_page

        try:
            print(f"report: {os.path.relpath(write_page(witness.reports))}")
        except HarnessError as error:  # a failed promise matters more than a missing page
            progress(f"kube-harness run: no Allure page: {error}")
            return int(status) or EXIT_BAD_INPUT
    return int(status)
