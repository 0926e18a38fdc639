"""Upstream's 27 conformance tests of our areas, beside our tests of the same behaviours.

KUBE_HARNESS_E2E names Kubernetes' own `e2e.test`, and KUBE_HARNESS_E2E_BINARIES the programs of its version.
Each side runs serially on a new `native` cluster of those programs. Our time includes starting the cluster;
upstream's does not. Its pods get our pause image, under the name that it asks for.
"""

import os
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.measuring import Row, compared, output_of, timed
from benchmarks.rows.parallel import run_suite, upstream_conformance
from harness import providers
from harness.images import pause_archive
from harness.terminal import progress

TESTS = 27
FOCUS = (
    r"\] (ResourceQuota|DisruptionController|NoExecuteTaintManager|LimitRange|SchedulerPreemption"
    r"|ReplicationController should surface a failure condition) .*\[Conformance\]"
)


def run_upstream(program: str, binaries: Path) -> float:
    pause = next(name for name in output_of(program, "--list-images").split() if "/pause:" in name)
    running = providers.start(providers.ClusterRequest(provider="native", binaries=binaries))
    with tempfile.TemporaryDirectory() as reports:
        try:
            running.load_image(pause_archive(pause))
            options = [f"--kubeconfig={running.kubeconfig}", f"--kubectl-path={binaries / 'kubectl'}"]
            options += [f"--ginkgo.focus={FOCUS}", f"--report-dir={reports}", "--disable-log-dump"]
            seconds = timed(output_of, program, "--provider=skeleton", *options)
        finally:
            running.down()
        cases = ElementTree.parse(next(Path(reports).glob("junit_*.xml"))).iter("testcase")
        passed = [one for one in cases if one.get("status") == "passed" and "[It]" in one.attrib["name"]]
    if len(passed) != TESTS:
        sys.exit(f"{program} passed {len(passed)} tests, not {TESTS}")
    return seconds


def measure() -> Row | None:
    program, binaries = os.environ.get("KUBE_HARNESS_E2E"), os.environ.get("KUBE_HARNESS_E2E_BINARIES")
    if not (program and binaries):
        progress("not run: it needs KUBE_HARNESS_E2E and KUBE_HARNESS_E2E_BINARIES")
        return None
    behaviours = ",".join(sorted(upstream_conformance()))
    ours = run_suite("-m", "conformance", f"--cluster-binaries={binaries}", f"--behaviour={behaviours}")
    return compared(ours.seconds, run_upstream(program, Path(binaries))) | {"tests": len(ours.tests)}
