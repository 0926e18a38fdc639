"""`kube-harness armada`, against the API alone."""

import signal
import socket
import subprocess
import sys

import pytest

from harness.errors import HarnessError
from harness.subjects.armada import command
from tests.armada.paper import node

JOB = """\
  - namespace: ns
    priority: 3
    podSpec:
      priorityClassName: armada-preemptible
      containers:
        - name: main
          resources: {requests: {cpu: 0.5, memory: 8Mi}, limits: {cpu: 0.5, memory: 8Mi}}
"""
FILE = f"queue: q\njobSetId: set\njobs:\n{JOB}"


@pytest.fixture
def run(paper, capsys):
    def run(*words):
        assert command.main([*map(str, words), "--armada-url", paper.url]) == 0
        return capsys.readouterr().out.splitlines()

    return run


@pytest.fixture
def submit(run, tmp_path):
    def submit(text):
        (tmp_path / "jobs.yaml").write_text(text)
        return [line.split()[4] for line in run("submit", tmp_path / "jobs.yaml")]

    return submit


def test_each_command(paper, run, submit):
    assert run("create", "queue", "q", "--priority-factor", "2") == ["Created queue q"]
    first, second, third = submit(FILE + JOB + JOB)
    paper.round(node("n"))
    run("reprioritize", "job", "q", "set", second, 7)
    run("reprioritize", "job-set", "q", "set", 8)
    assert run("preempt", "job", "q", "set", first, "why\x1b[2J") == [f"Requested preemption for job {first}"]
    run("cancel", "job", "q", "set", second)
    assert paper.kinds(third)[-1] == "reprioritized"
    run("cancel", "job-set", "q", "set")

    lines = run("watch", "q", "set", "--exit-if-inactive")

    assert paper.queues.get("q").priority_factor == 2
    assert any(line.endswith(f"| JobPreemptingEvent, job id: {first}, user: anonymous") for line in lines)
    assert "Job failed: Preempted by anonymous - why?[2J" in lines
    assert lines[-1].endswith(
        f"Failed: 1, Cancelled: 2 | JobCancelledEvent, job id: {third}, user: anonymous"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing", "is empty"),
        ("- a", "yaml:1: a job file is a mapping"),
        ("queue: q\njobSetId: s\njobs: []", "yaml:3: jobs must be a list of at least one job"),
        (FILE.replace("set", "7"), "yaml:2: jobSetId must be a name"),
        (FILE.replace("jobSetId", "jobset"), "yaml:2: jobset is not one of"),
        (FILE.replace("priorityClassName", "priorityClass"), "yaml:7: .*did you mean priorityClassName"),
        (FILE.replace("8Mi", "8MB"), r"yaml:10: jobs\[0\].podSpec.containers\[0\].*must be a quantity"),
        (FILE.replace("priority: 3", "priority: high"), "yaml:5: .*must be a number"),
        (f"{FILE}---\n{FILE}", "holds one document"),
        (FILE + JOB.replace("armada-preemptible", "gold"), "INVALID_ARGUMENT: priority class gold"),
    ],
    ids=lambda text: text[-25:],
)
def test_a_bad_file_submits_nothing(paper, submit, text, message):
    with pytest.raises(HarnessError, match=message):
        submit(text)
    assert paper.events() == []


def test_a_refusal_late_in_a_long_file_says_what_went_in(paper, submit):
    with pytest.raises(HarnessError, match="the first 200 jobs of 201 were submitted"):
        submit(FILE + JOB * 199 + JOB.replace("armada-preemptible", "gold"))
    assert len(paper.ledger.live) == 200


def test_an_empty_job_id_cancels_nothing(run, submit, paper):
    submit(FILE)
    with pytest.raises(SystemExit):
        run("cancel", "job", "q", "set", "")
    assert paper.ledger.live


@pytest.mark.parametrize("accepts", [False, True], ids=["closed", "silent"])
def test_an_unreachable_endpoint_is_one_error(monkeypatch, accepts):
    monkeypatch.setenv("KUBE_HARNESS_TIME_SCALE", "0.05")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if accepts:
            ours.listen()
        url = f"127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(HarnessError, match=f"^no answer from Armada at {url} .*$"):
            command.main(["watch", "q", "set", "--armada-url", url])


def test_without_the_extra_the_command_says_what_to_install(monkeypatch):
    monkeypatch.setattr("harness.subjects.armada.find_spec", lambda _: None)
    with pytest.raises(HarnessError, match=r"pip install 'kube-harness\[armada\]'"):
        command.main(["serve", "--kubeconfig", "absent"])


def test_a_signal_ends_a_watch_without_unwinding_through_grpc(paper):
    line = [sys.executable, "-m", "harness", "armada", "watch", "q", "set", "--armada-url", paper.url]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as watch:
        assert watch.stdout.readline() == "Watching job set set\n"
        watch.terminate()
    assert watch.returncode == -signal.SIGTERM
