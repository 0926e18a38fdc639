import os
import subprocess
import sys

import pytest

from harness.cli.main import main
from harness.errors import HarnessError
from harness.rehearse.findings import Report
from harness.rehearse.output import keep_output, prepare_output

# The command, with a passing report in place of a cluster's.
PASSING = """
import sys
from harness.cli.main import main
from harness.rehearse import findings, run
run.rehearse = lambda plan: findings.Report(assumptions=["words " * int(plan.paths[0])])
sys.exit(main())
"""


@pytest.mark.parametrize(
    ("redirection", "words", "unbuffered", "reason"),
    [
        ("> /dev/full", "1", "", "No space left on device"),
        ("> /dev/full", "--help", "", "No space left on device"),
        (">&-", "1", "", "it is closed"),
        ("| head -c 1", "100000", "", "Broken pipe"),
        ("| head -c 1", "100000", "1", "Broken pipe"),
    ],
)
def test_a_report_that_cannot_be_written_is_one_line_and_no_pass(redirection, words, unbuffered, reason):
    shell = ["bash", "-o", "pipefail", "-c", f'"$@" {redirection}', "-"]
    done = subprocess.run(
        [*shell, sys.executable, "-c", PASSING, "rehearse", words],
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        capture_output=True,
        text=True,
    )

    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert line.startswith("kube-harness rehearse: cannot write ")
    assert line.endswith(reason)


def test_the_output_folder_gets_every_format(tmp_path):
    keep_output(Report(), None, tmp_path)

    assert {path.suffix for path in tmp_path.iterdir()} == {
        ".txt",
        ".json",
        ".xml",
        ".md",
        ".sarif",
        ".github",
    }


def test_an_unwritable_output_names_the_path(tmp_path):
    (tmp_path / "report.sarif").symlink_to("/dev/full")

    with pytest.raises(HarnessError, match=r"cannot write to .*/report\.sarif: No space left on device"):
        keep_output(Report(), None, tmp_path)
    with pytest.raises(HarnessError, match=r"cannot write to .*/report\.txt/inner: Not a directory"):
        prepare_output(tmp_path / "report.txt/inner")


def test_an_error_that_quotes_the_input_is_no_workflow_command(capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    assert main(["rehearse", "k8s\n::stop-commands::x\r##[error]"]) == 2
    assert "k8s\n: :stop-commands::x?## [error]" in capsys.readouterr().err
