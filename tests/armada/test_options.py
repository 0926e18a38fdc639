"""The pytest options, up to the point where a cluster would start."""

import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WITHOUT_EXTRA = "import sys, pytest; sys.modules['armada_client'] = None; sys.exit(pytest.main(sys.argv[1:]))"


def run_suite(*options, start=("-m", "pytest")):
    line = [sys.executable, *start, "suites/armada", "-p", "no:locust", "-p", "no:cacheprovider", *options]
    with tempfile.TemporaryDirectory() as reports:  # or it would replace the results of the last real run
        line.append(f"--cluster-reports={reports}")
        done = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout + done.stderr


def test_without_the_extra_the_suite_skips_and_says_why():
    status, output = run_suite(start=("-c", WITHOUT_EXTRA))
    assert status == 3
    assert "passed in" not in output
    assert "Armada support is not installed: pip install 'kube-harness[armada]'" in output


def test_an_option_that_would_be_ignored_is_refused():
    status, output = run_suite("--armada-class", "urgent=high")
    assert (status, "--armada-class needs --armada-url" in output) == (2, True)


def test_a_dead_endpoint_ends_the_run_before_any_test():
    pytest.importorskip("armada_client")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"127.0.0.1:{ours.getsockname()[1]}"
        status, output = run_suite("--armada-url", url, "--cluster-kubeconfig=unread")
    assert (status, output.count("no answer from Armada")) == (2, 1)
