import socket
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace
from textwrap import dedent

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.clock import scaled
from harness.errors import HarnessError, SetupFailed
from harness.load.plan import LoadPlan
from harness.load.process import CHILD
from harness.load.run import Load
from harness.load.tally import percentile

PLAN = LoadPlan(
    CHILD / "http_users.py", name="web", rate=40, users=8, settings={"path": "/", "timeout": 30}, limit=120
)


def notes(recorder, topic):
    return [record.body for record in recorder.history() if record.kind == topic]


def with_task(tmp_path, task, **options):
    path = tmp_path / "locustfile.py"
    path.write_text(
        "import gevent\nfrom locust import HttpUser, task\n"
        f"class Mine(HttpUser):\n    @task\n    def act(self):\n        {task}\n"
    )
    return replace(PLAN, locustfile=path, **options)


def assert_matches_the_server(recorder, load, server):
    seconds = notes(recorder, "load")
    assert sum(second["requests"] for second in seconds) == load.requests == server.answers.total()
    assert sum(second["failures"] for second in seconds) == load.failures == server.answers[503] > 0
    assert notes(recorder, "load-run")[-1] == {"name": "web", "phase": "end", "complete": True}


@pytest.mark.parametrize("workers", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_every_request_reaches_the_history_and_the_rate_is_a_ceiling(recorder, server, workers):
    before = set(psutil.Process().children())
    with Load(recorder, replace(PLAN, host=server.url, workers=workers)) as load:
        began, counted = recorder.now(), server.answers.total()
        load.wait_for_more(30)
        assert server.answers.total() - counted <= PLAN.rate * (recorder.now() - began) + PLAN.users

    assert_matches_the_server(recorder, load, server)
    errors = [error for second in notes(recorder, "load") for error in second["errors"]]
    assert all("503" in error["error"] and 0 < error["at"] < recorder.now() for error in errors)
    assert set(psutil.Process().children()) == before


@pytest.mark.slow
def test_a_worker_that_is_plain_locust_gets_its_files_from_the_master(recorder, server, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "locust", "-f", "-", "--worker", "--master-port", str(port)]
    worker = subprocess.Popen(command, env={"TMPDIR": str(tmp_path)})
    try:
        plan = replace(PLAN, host=server.url, remote_workers=1, listen=("127.0.0.1", port))
        with Load(recorder, plan) as load:
            load.wait_for_more(10)
        worker.wait(scaled(30))
    finally:
        worker.kill()
    assert_matches_the_server(recorder, load, server)


def test_a_locustfile_that_cannot_load_fails_with_its_output(recorder, tmp_path):
    with pytest.raises(SetupFailed, match=r"(?s)ended by itself.*locustfile\.py.*SyntaxError"):
        Load(recorder, with_task(tmp_path, "not python at all")).__enter__()


def test_a_task_that_raises_ends_the_test_s_wait(recorder, server, tmp_path):
    task = "self.client.get('/'); 1 / (self.environment.stats.total.num_requests < 20)"
    with (
        pytest.raises(SetupFailed, match=r"(?s)crashed.*ZeroDivisionError"),
        Load(recorder, with_task(tmp_path, task, host=server.url)) as load,
    ):
        load.wait_for_more(10**6)


def test_a_locustfile_that_never_yields_fails_and_shows_where(recorder, tmp_path):
    plan = with_task(tmp_path, "while True: pass", host="http://127.0.0.1:1", patience=1.5)
    with pytest.raises(SetupFailed, match=r"(?s)hangs.*Locust was at"):
        Load(recorder, plan).__enter__()


@pytest.mark.slow
def test_a_load_that_reaches_its_limit_stops_and_is_incomplete(recorder, server):
    with Load(recorder, replace(PLAN, host=server.url, limit=scaled(10))) as load:
        load.wait_for_more(10**6)
    assert notes(recorder, "load-run")[-1]["complete"] is False


def test_locust_dies_with_a_parent_that_is_killed(tmp_path):
    stuck = with_task(tmp_path, "while True: pass", host="http://127.0.0.1:1")
    program = f"""
        import signal
        from harness.load.process import LocustProcess
        child = LocustProcess({stuck.leader_arguments()}, limit=120, wrap=list, on_report=lambda _: None)
        print(child.pid, flush=True)
        signal.pause()
    """
    with subprocess.Popen([sys.executable, "-c", dedent(program)], stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()

    deadline = time.monotonic() + scaled(20)
    while child.is_running() and child.status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline, "Locust outlived its parent"
        psutil.wait_procs([child], timeout=0.05)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"rate": 0}, "rate must be above 0"),
        ({"rate": float("nan")}, "rate must be above 0"),
        ({"limit": float("inf")}, "limit must be above 0 and at most"),
        ({"workers": 9}, "each needs a user"),
        ({"remote_workers": 1}, "need listen="),
        ({"locustfile": CHILD / "absent.py"}, "absent.py does not exist"),
    ],
)
def test_a_bad_plan_is_refused(change, complaint):
    with pytest.raises(HarnessError, match=complaint):
        replace(PLAN, **change)


@given(st.lists(st.integers(0, 50), min_size=1), st.integers(1, 100))
def test_a_percentile_is_the_least_value_that_covers_its_share(values, percent):
    found = percentile(Counter(values), percent)
    assert 100 * sum(value <= found for value in values) >= percent * len(values)
    assert 100 * sum(value < found for value in values) < percent * len(values)
