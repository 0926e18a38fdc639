import shutil

import pytest

from harness.plugin._session import reports_directory
from harness.report.allure_page import RESULTS


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    """Unless told otherwise, these suites write Allure results, in place of the last run's."""
    option = config.option
    if hasattr(config, "workerinput") or option.collectonly or option.help or option.allure_report_dir:
        return
    reports = reports_directory(config)
    shutil.rmtree(reports / RESULTS, ignore_errors=True)
    (reports / "allure" / "index.html").unlink(missing_ok=True)  # an old page must not pass for this run's
    option.allure_report_dir = str(reports / RESULTS)
