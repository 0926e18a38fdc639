"""The scheduler as a program of its own, on a cluster."""

import re
import shlex
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.clock import scaled
from harness.kube import Api

pytestmark = pytest.mark.live
pytest.importorskip("armada_client", reason="needs the armada extra")

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "harness", "armada"]


@contextmanager
def serving(running, command=(*COMMAND, "serve")):
    line = [*command, "--kubeconfig", running.kubeconfig, "--port", "0"]
    with subprocess.Popen(line, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("127.0.0.1:")
            yield url
        finally:
            server.terminate()
            status = server.wait(scaled(60))
    assert status == 0


def run(url, *words, cwd):
    line = [*COMMAND, *words, "--armada-url", url]
    done = subprocess.run(line, cwd=cwd, capture_output=True, text=True, timeout=scaled(90))
    assert done.returncode == 0, done.stderr
    return done.stdout


def await_line(url, words):
    """Follow the walk-through's job set until a line has these words."""
    line = [*COMMAND, "watch", "research", "nightly", "--exit-if-inactive", "--armada-url", url]
    with subprocess.Popen(["timeout", str(scaled(90)), *line], stdout=subprocess.PIPE, text=True) as watch:
        found = any(words in shown for shown in watch.stdout)
        watch.terminate()
    assert found, f"the watch never showed {words}"


def block(language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs/how-to/armada.md").read_text(), re.DOTALL)[1]


def test_the_walk_through_and_then_a_stop_that_leaves_nothing(running_cluster, tmp_path):
    (tmp_path / "training.yaml").write_text(block("yaml"))
    steps = block("console").split("$ kube-harness armada ")[1:]
    printed_id = real_id = re.search(r"with id (\w+)", block("console"))[1]
    with closing(Api(running_cluster.kubeconfig, running_cluster.context)) as api:
        classes = api.list("PriorityClass")
        with serving(running_cluster) as url:
            for step in steps:
                if step.startswith("preempt"):
                    await_line(url, "JobRunningEvent")
                words, printed = step.replace(printed_id, real_id).split("\n", 1)
                output = run(url, *shlex.split(words), cwd=tmp_path)
                if words.startswith("submit"):
                    real_id = output.split()[4]
                assert output.endswith(printed.replace(printed_id, real_id).removeprefix("...\n"))

            second = run(url, "submit", "training.yaml", cwd=tmp_path).split()[4]
            await_line(url, f"JobRunningEvent, job id: {second}")
            assert api.list("Pod", labels=f"armada_job_id={second}")

        assert len(steps) == 4
        assert api.list("Pod", labels="armada_job_id") == []
        assert api.list("PriorityClass") == classes


def test_a_job_that_crashes_or_cannot_start_fails_with_the_cause(running_cluster, tmp_path):
    crashing = re.sub(r"args: .*", 'args: ["exit-after:0:3"]', block("yaml"))
    homeless = crashing.partition("jobs:\n")[2].replace("namespace: default", "namespace: absent")
    (tmp_path / "jobs.yaml").write_text(crashing + homeless)
    with serving(running_cluster) as url:
        run(url, "create", "queue", "research", cwd=tmp_path)
        run(url, "submit", "jobs.yaml", cwd=tmp_path)
        shown = run(url, "watch", "research", "nightly", "--exit-if-inactive", cwd=tmp_path)
    assert "Job failed: Container main failed with exit code 3 because Error" in shown
    assert re.search('Job failed: .*namespaces "absent" not found', shown)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scheduler", "test", "checker"),
    [
        ("preempts_the_non_preemptible", "keeps_its_non_preemptible_jobs", "non-preemptible class"),
        ("ignores_fair_share", "newcomer_gets_its_share and tie", ""),
        ("robs_the_modest", "queue_at_its_share", "while within its share"),
        ("splits_gangs", "gang_starts_only", ""),
        ("splits_gangs", "stops_a_whole_gang", ""),
    ],
)
def test_the_suite_fails_a_wrong_scheduler(running_cluster, tmp_path, scheduler, test, checker):
    with serving(running_cluster, [sys.executable, "-m", "tests.armada.wrong", scheduler]) as url:
        options = {
            "armada-url": url,
            "cluster-kubeconfig": running_cluster.kubeconfig,
            "cluster-stress-image": running_cluster.stress_image,
            "cluster-reports": tmp_path,
            "junitxml": tmp_path / "junit.xml",
        }
        line = [sys.executable, "-m", "pytest", "suites/armada", "-k", test, "--cluster-disposable"]
        line += [f"--{name}={value}" for name, value in options.items()]
        done = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=scaled(240))

    verdicts = ElementTree.parse(tmp_path / "junit.xml").iterfind(".//property[@name='verdict']")
    assert [verdict.get("value") for verdict in verdicts] == ["failed"], done.stdout
    assert checker in done.stdout


def test_a_node_is_offered_only_once_a_stale_installation_stops_rejecting_jobs(armada, monkeypatch):
    from harness.subjects.armada.scheduler import server

    def stale_at_first(ledger, nodes, pool):
        vet(ledger, nodes, pool if len(ledger.entries) > 1 else [])
        states[:] = ledger.entries.values()

    vet, states = server.vet, []
    monkeypatch.setattr(server, "vet", stale_at_first)
    armada.target = replace(armada.target, bundled=False)

    armada.node(slots=2)

    assert [entry.state for entry in states] == ["REJECTED", "CANCELLED"]
    assert armada.queues == []
