"""The suite must fail when the webhook is wrong."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

from harness.bundled import SUITES

CASES = {"[increase]": "--recommendation-buffer-percent", "[no-history-cap-floor]": "--cpu-cap --memory-cap"}


@pytest.mark.live
@pytest.mark.slow
@pytest.mark.parametrize("flag", ["--recommendation-buffer-percent=21", "--cpu-cap=9", "--memory-cap=21Gi"])
def test_a_wrong_flag_fails_the_case_that_depends_on_it_and_not_the_other(flag, tmp_path):
    test = f"{SUITES}/podscaler/test_recorded.py::test_a_pod_is_admitted_as_the_original_admits_it"
    options = [
        f"--pod-scaler-flag={flag}",
        f"--cluster-reports={tmp_path}",
        f"--junitxml={tmp_path}/junit.xml",
    ]

    command = [sys.executable, "-m", "pytest", *options, *(test + case for case in CASES)]
    run = subprocess.run(command, capture_output=True, text=True)

    verdicts = {
        "[" + case.get("name").partition("[")[2]: case.find("properties/property[@name='verdict']").get(
            "value"
        )
        for case in ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    }
    if set(verdicts.values()) == {"skipped"}:
        pytest.skip("this machine has no provider with real kubelets")
    name = flag.partition("=")[0]
    assert verdicts == {case: "failed" if name in flags else "passed" for case, flags in CASES.items()}, (
        run.stdout
    )
