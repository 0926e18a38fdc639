"""Running some behaviours' tests on a new cluster, in a pytest of their own."""

import shutil
import subprocess
import sys
import threading
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from harness.bundled import SUITES
from harness.errors import HarnessError

_LOG_LINES = 12
_RAN_TO_THE_END = (0, 1, 3)  # pytest's exit status when all passed, some failed, or some were inconclusive


class Result(NamedTuple):
    test: str
    behaviours: frozenset[str]
    verdict: str  # passed, failed, broken, inconclusive or skipped; `checkers` if they alone objected
    provider: str


class Runner:
    """Safe to share between threads."""

    def __init__(self, reports: Path, version: str | None, binaries: Path | None = None) -> None:
        self.reports = reports
        self._version = version
        self._binaries = binaries
        self._lock = threading.Lock()
        self._children: list[subprocess.Popen[bytes]] = []
        self._stopped = False

    def run(
        self, label: str, profile: Path | None, provider: str, behaviours: Collection[str]
    ) -> list[Result]:
        directory = (self.reports / label / provider).absolute()
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        junit, log = directory / "junit.xml", directory / "pytest.log"
        command = [
            *(sys.executable, "-m", "pytest", str(SUITES), "-m", "conformance", "-p", "no:cacheprovider"),
            f"--kube-harness-behaviour={','.join(behaviours)}",
            f"--kube-harness-cluster-provider={provider}",
            f"--kube-harness-cluster-reports={directory}",
            f"--junitxml={junit}",
            *([f"--kube-harness-cluster-profile={profile}"] if profile else []),
            *([f"--kube-harness-cluster-version={self._version}"] if self._version else []),
            *([f"--kube-harness-cluster-binaries={self._binaries}"] if self._binaries else []),
        ]
        ended = self._call(command, log) in _RAN_TO_THE_END and junit.is_file()
        results = list(read_results(junit, provider)) if ended else []
        # A crash of pytest also exits with 3, and what it never reached would count as skipped.
        if not ended or set(behaviours).difference(*(result.behaviours for result in results)):
            ending = log.read_text(errors="replace").strip().splitlines()[-_LOG_LINES:]
            raise HarnessError("\n  ".join([f"the tests did not run on {label}; {log} ends:", *ending]))
        return results

    def stop(self) -> None:
        """Have every run take its cluster down, and start no more."""
        with self._lock:
            self._stopped = True
            for child in self._children:
                child.terminate()

    def _call(self, command: list[str], log: Path) -> int:
        with self._lock, log.open("wb") as output:
            if self._stopped:
                raise HarnessError("the run was stopped")
            # A session of its own, so that Ctrl-C reaches it once, through `stop`, and not during teardown.
            child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )
            self._children.append(child)
        return child.wait()


def read_results(junit: Path, provider: str) -> Iterator[Result]:
    for case in ElementTree.parse(junit).iter("testcase"):
        properties = [(one.attrib["name"], one.attrib["value"]) for one in case.iter("property")]
        behaviours = frozenset(value for name, value in properties if name == "behaviour")
        verdict = dict(properties).get("failed_by") or dict(properties).get("verdict", "broken")
        yield Result(f"{case.get('classname')}.{case.get('name')}", behaviours, verdict, provider)
