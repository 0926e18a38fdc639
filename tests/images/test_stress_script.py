"""The stress script under the real busybox, as a plain process."""

import contextlib
import os
import select
import signal
import subprocess

import psutil
import pytest
import tenacity

from harness.clock import scaled
from harness.errors import HarnessError
from harness.images import STRESS_CONTEXT
from harness.images.busybox import busybox_program
from harness.kube import stress


class Container:
    def __init__(self, busybox, actions):
        arguments = stress.container_fields(actions).get("args", [])
        command = [busybox, "sh", STRESS_CONTEXT / "stress.sh", *arguments]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0, start_new_session=True)

    def says(self, beginning):
        while select.select([self.process.stdout], [], [], scaled(20))[0]:
            line = self.process.stdout.readline().decode()
            assert line, f"the script ended without saying {beginning!r}"
            if line.startswith(beginning):
                return line.strip()
        pytest.fail(f"the script did not say {beginning!r}")

    def members(self):
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(ProcessLookupError):
                if os.getpgid(process.pid) == self.process.pid:
                    found.append(process)
        return found

    def memory(self):
        return sum(member.memory_info().rss - member.memory_info().shared for member in self.members())

    def exit_code(self):
        return self.process.wait(scaled(20))


@pytest.fixture
def run():
    try:
        busybox = busybox_program()
    except HarnessError as error:
        pytest.skip(str(error))
    containers = []

    def start(*actions):
        containers.append(Container(busybox, actions))
        return containers[-1]

    yield start
    for container in containers:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(container.process.pid, signal.SIGKILL)
        container.process.wait()
        container.process.stdout.close()


def eventually(check):
    return tenacity.Retrying(
        stop=tenacity.stop_after_delay(scaled(20)),
        wait=tenacity.wait_fixed(0.02),
        retry=tenacity.retry_if_not_result(bool) | tenacity.retry_if_exception_type((psutil.Error, OSError)),
    )(check)


def test_an_idle_container_exits_on_sigterm_as_a_killed_process_does(run):
    container = run()
    container.says("started")
    container.process.terminate()
    assert container.exit_code() == 143


@pytest.mark.parametrize("action", [stress.hold_memory("40Mi"), stress.grow_memory("40Mi", seconds=0.1)])
def test_memory_is_held_up_to_the_amount(run, action):
    container = run(action)
    container.says("done")
    eventually(lambda: container.memory() >= 40 * 2**20)
    assert eventually(container.memory) < 50 * 2**20


def test_a_spike_of_memory_is_given_back_and_the_container_lives(run):
    container = run(stress.hold_memory("40Mi", seconds=1))
    eventually(lambda: container.memory() >= 40 * 2**20)
    eventually(lambda: container.memory() < 10 * 2**20)
    assert container.process.poll() is None


def test_the_container_ends_when_its_memory_holder_is_killed(run):
    container = run(stress.hold_memory("40Mi"))
    eventually(lambda: container.memory() >= 40 * 2**20)
    eventually(lambda: max(container.members(), key=lambda member: member.memory_info().rss)).kill()
    assert container.exit_code() == 137


def test_disk_and_inodes_are_filled_by_the_amount(run, tmp_path):
    directory = tmp_path / "with space *"
    directory.mkdir()
    container = run(
        stress.fill_disk("3Mi", directory=str(directory)), stress.fill_inodes(200, directory=str(directory))
    )
    container.says("done fill-inodes")
    assert (directory / "fill-1").stat().st_blocks * 512 >= 3 * 2**20
    assert len(list((directory / "inodes-2").iterdir())) == 200


def test_an_action_that_fails_is_logged_and_the_next_one_runs(run, tmp_path):
    container = run(stress.fill_disk("1Mi", directory=str(tmp_path / "absent")), stress.pause(0))
    container.says("failed fill-disk")
    container.says("done pause")


def test_processes_are_spawned_by_the_count(run):
    container = run(stress.spawn_processes(30))
    container.says("done")
    assert 30 <= len(container.members()) <= 34


def test_cpu_is_burnt_for_a_time_only(run):
    def burners():
        return [member for member in container.members() if "while :; do :; done" in member.cmdline()]

    container = run(stress.burn_cpu(seconds=1))
    eventually(burners)
    eventually(lambda: not burners())


def test_an_ignored_sigterm_leaves_the_container_to_its_own_end(run):
    container = run(stress.ignore_sigterm(), stress.exit_after(1, code=7))
    container.says("started")
    container.process.terminate()
    assert container.exit_code() == 7


def test_work_is_saved_on_sigterm_and_resumed(run, tmp_path):
    checkpoint = tmp_path / "checkpoint"
    checkpoint.write_text("500\n")
    first = run(stress.work(1000, checkpoint=str(checkpoint)), stress.trap_sigterm(delay=0.1))
    assert first.says("resumed") == "resumed from 500"
    first.says("started")
    first.process.terminate()
    saved = int(first.says("saved").split()[1])
    assert first.exit_code() == 0
    assert saved >= 500

    second = run(stress.work(saved, checkpoint=str(checkpoint)))
    assert second.says("resumed") == f"resumed from {saved}"
    assert second.exit_code() == 0


def test_an_unknown_action_ends_the_container(run):
    container = run(("reboot:now",))
    container.says("unknown action: reboot:now")
    assert container.exit_code() == 2


def test_only_pods_that_ask_get_a_probe():
    assert stress.container_fields([]) == {}
    assert "readinessProbe" not in stress.container_fields([stress.hold_memory("1Mi")])
    assert stress.container_fields([stress.serve_http(port=81)])["readinessProbe"]["tcpSocket"] == {
        "port": 81
    }
    unready = stress.container_fields([stress.serve_http(), stress.fail_readiness()])
    assert unready["readinessProbe"]["tcpSocket"] != {"port": 8080}


@pytest.mark.parametrize(
    "make",
    [
        lambda: stress.hold_memory(0),
        lambda: stress.hold_memory("-1Mi"),
        lambda: stress.pause(float("nan")),
        lambda: stress.spawn_processes(-1),
        lambda: stress.fill_disk("1Mi", directory="/a:b"),
        lambda: stress.grow_memory("1Gi", steps=10_000),
    ],
)
def test_a_senseless_action_is_refused(make):
    with pytest.raises(HarnessError):
        make()
