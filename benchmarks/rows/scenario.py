"""Two preemption tests and two quota tests, as a whole pytest process, beside pytest-kubernetes.

The peer waits for each test's namespace to be deleted; the harness lets that finish in the background.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.clusters import native_cluster
from benchmarks.measuring import PEER_PYTHON, ROOT, Row, in_turns, output_of, timed
from harness.tools import kubernetes_prefix

ROUNDS = 3
PYTEST = ("-m", "pytest", "-c", os.devnull, "-p", "no:cacheprovider")


def measure() -> Row:
    with native_cluster() as running, tempfile.TemporaryDirectory() as reports:
        copy = Path(reports, "kubeconfig")  # the peer deletes the one that it is given
        ours = (
            *(sys.executable, *PYTEST, ROOT / "benchmarks/scenarios.py", f"--cluster-reports={reports}"),
            *(f"--cluster-kubeconfig={running.kubeconfig}", "--cluster-disposable", "--cluster-strict"),
        )
        peer = (
            *(PEER_PYTHON, *PYTEST, ROOT / "benchmarks/peers/kubectl_scenarios.py"),
            *("--k8s-provider=external", f"--k8s-kubeconfig={copy}"),
        )
        environment = {
            "PATH": f"{kubernetes_prefix() / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "STRESS_IMAGE": running.stress_image,
            "KUBECACHEDIR": reports,
        }

        def theirs() -> float:
            shutil.copy(running.kubeconfig, copy)
            return timed(output_of, *peer, environment=environment)

        return in_turns(ROUNDS, lambda: timed(output_of, *ours), theirs)
