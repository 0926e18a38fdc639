"""A chaos run that is killed at any moment leaves a kept cluster as it was, and a history that opens."""

import os
import random
import signal
import subprocess
import sys
from contextlib import closing, suppress

import psutil
import pytest

from harness import providers
from harness.bundled import SUITES
from harness.checkers import check
from harness.clock import scaled
from harness.cluster.kubelet import poll
from harness.history import open_history
from harness.kube import Api
from harness.kube.objects import name_of
from harness.providers import ClusterRequest, native
from harness.report.timeline import render_timeline
from harness.undo.file import journal_directory

pytestmark = [pytest.mark.live, pytest.mark.slow]

KILLS = 20
KINDS = ("Namespace", "PriorityClass", "Pod", "ReplicaSet", "ResourceQuota", "Service")


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    if obstacle := native.obstacle():
        pytest.skip(obstacle)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBE_HARNESS_STATE", str(tmp_path_factory.mktemp("state")))
        running = providers.start(ClusterRequest(provider="native", keep=True))
        try:
            with closing(Api(running.kubeconfig)) as api:
                yield running, api, picture(running, api)
        finally:
            running.down()


def picture(running, api):
    seen = {kind: sorted(map(name_of, api.list(kind))) for kind in KINDS}
    for node in api.list("Node"):
        seen[name_of(node)] = {
            "spec": node["spec"],
            "labels": node["metadata"]["labels"],
            "capacity": node["status"]["capacity"],
            "conditions": {one["type"]: one["status"] for one in node["status"]["conditions"]},
            "kubelet": api.text(f"/api/v1/nodes/{name_of(node)}/proxy/healthz"),
        }
    supervisor = running.plane.supervisor
    return seen | {
        name: supervisor.is_running(name) for name in ("kube-scheduler", "kube-controller-manager")
    }


@pytest.mark.parametrize("number", range(KILLS))
def test_a_killed_run_leaves_no_trace(kept, tmp_path, number):
    running, api, before = kept
    how = (signal.SIGTERM, signal.SIGKILL)[number % 2]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "tests.faults.attach_plugin",
        SUITES / "chaos/test_mix.py",
    ]
    command += [
        "--cluster-keep",
        f"--cluster-reports={tmp_path}",
        f"--chaos-seed={number}",
        "--chaos-duration=5m",
    ]

    def history():
        return next(tmp_path.glob("history/*.jsonl"), None)

    # Most kills fall among the faults, and every fifth while the scenario is still being set up.
    landmark = b'"kind":"step"' if number % 5 == 4 else b'"kind":"fault"'
    with subprocess.Popen(command, env=os.environ | {"KEPT_CLUSTER": running.name}) as run:
        try:
            assert poll(lambda: history() and landmark in history().read_bytes(), until=bool, within=120)
            with suppress(subprocess.TimeoutExpired):
                run.wait(random.Random(number).uniform(0, 8))
            children = psutil.Process(run.pid).children(recursive=True)
            run.send_signal(how)
            assert run.wait(scaled(180)) == (-how if how == signal.SIGKILL else pytest.ExitCode.INTERRUPTED)
        finally:
            run.kill()
    if how == signal.SIGKILL:
        subprocess.run([sys.executable, "-m", "harness", "cleanup"], check=True, timeout=scaled(240))

    assert not list(journal_directory().iterdir())
    assert poll(lambda: picture(running, api), until=before.__eq__, within=30) == before
    assert not [child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE]
    stored = open_history(history())
    page = render_timeline(stored, findings=check(stored))
    assert how == signal.SIGTERM or "the history was cut short" in page
