"""Two preemption tests and two quota tests, as a whole pytest process, beside pytest-kubernetes."""

import os
import sys
import tempfile

from benchmarks.clusters import native_cluster
from benchmarks.measuring import PEER_PYTHON, ROOT, Row, in_turns, output_of, timed
from harness.tools import kubernetes_prefix

ROUNDS = 3
PYTEST = ("-m", "pytest", "-c", os.devnull, "-p", "no:cacheprovider")


def measure() -> Row:
    with native_cluster() as running, tempfile.TemporaryDirectory() as reports:
        ours = (
            *(sys.executable, *PYTEST, ROOT / "benchmarks/scenarios.py", f"--cluster-reports={reports}"),
            *(f"--cluster-kubeconfig={running.kubeconfig}", "--cluster-disposable", "--cluster-strict"),
        )
        peer = (
            *(PEER_PYTHON, *PYTEST, ROOT / "benchmarks/peers/kubectl_scenarios.py"),
            *("--k8s-provider=external", f"--k8s-kubeconfig={running.kubeconfig}"),
        )
        environment = {
            "PATH": f"{kubernetes_prefix() / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "STRESS_IMAGE": running.stress_image,
            "KUBECACHEDIR": reports,
        }
        return in_turns(
            ROUNDS,
            lambda: timed(output_of, *ours),
            lambda: timed(output_of, *peer, environment=environment),
        )
