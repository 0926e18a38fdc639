"""However a run ends, nothing of its cluster stays."""

import os
import random
import secrets
import signal
import subprocess
import sys
import time

import pytest

from harness.clock import scaled
from harness.errors import HarnessError
from harness.polling import wait_until
from harness.providers import registry
from harness.providers.supervisor import Supervisor
from tests.native import host

pytestmark = [pytest.mark.live, pytest.mark.usefixtures("native_machine")]

# Files that appear in this order while a cluster starts.
STAGES = [
    "cluster.json",
    "group.lock",
    "cgroups.json",
    "logs/etcd.log",
    "nodes/worker-1/disk.img",
    "logs/worker-1.boot.log",
    "nodes/worker-2/logs/containerd.log",
    "nodes/worker-1/logs/kubelet.log",
    "logs/kube-proxy.log",
]


@pytest.fixture
def name():
    return f"test-{secrets.token_hex(3)}"


@pytest.fixture
def up_until(state, name):
    """Run `kube-harness up`, and hand it over as soon as a file of its cluster has appeared."""
    started = []

    def up(stage):
        process = subprocess.Popen(
            command("up", "--provider=native", f"--name={name}"),
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        )
        started.append(process)

        def check():
            assert process.poll() is None, process.stderr.read()

        wait_until((state / "clusters" / name / stage).exists, stage, check)
        return process

    yield up
    for process in started:
        process.kill()
        process.wait()
        process.stderr.close()


def command(*words):
    return [sys.executable, "-m", "harness", *words]


def assert_nothing_is_left(state, name):
    assert host.traces(state, name) == {}
    assert not (state / "clusters" / name).exists()


@pytest.mark.parametrize(("number", "stage"), [(signal.SIGINT, STAGES[2]), (signal.SIGTERM, STAGES[6])])
def test_a_signal_during_a_start_leaves_nothing(state, name, up_until, number, stage):
    process = up_until(stage)
    process.send_signal(number)

    assert "interrupted" in process.communicate(timeout=scaled(60))[1]
    assert_nothing_is_left(state, name)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(27))
def test_signals_at_random_moments_leave_nothing(state, name, up_until, seed):
    chance = random.Random(seed)
    number = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL][seed // len(STAGES)]
    process = up_until(STAGES[seed % len(STAGES)])
    for _ in range(chance.choice([1, 1, 5])):  # some people press Ctrl-C again and again
        time.sleep(chance.uniform(0, 0.05))
        process.send_signal(number)
    process.wait(scaled(60))

    assert process.returncode != 0
    if number == signal.SIGKILL:
        subprocess.run(command("cleanup"), check=True)
    assert_nothing_is_left(state, name)


def test_a_cluster_dies_with_its_killed_owner_and_cleanup_removes_the_files(state, name, up_until):
    process = up_until(STAGES[6])
    assert host.traces(state, name).keys() == {"processes", "loop devices", "cgroups"}

    process.kill()

    wait_until(lambda: not host.traces(state, name), "the cluster to follow its owner")
    assert f"Removed {name}" in subprocess.check_output(command("cleanup"), text=True)
    assert_nothing_is_left(state, name)


def test_cleanup_removes_a_cluster_whose_supervisor_was_killed_too(state, name, up_until):
    process = up_until(STAGES[6])
    supervisor = Supervisor(registry.find(name)).pid
    process.send_signal(signal.SIGSTOP)
    os.kill(supervisor, signal.SIGKILL)
    process.kill()
    process.wait()
    assert {"processes", "cgroups"} <= host.traces(state, name).keys()

    subprocess.run(command("cleanup"), check=True)

    assert_nothing_is_left(state, name)


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        ("etcd: {flags: {no-such: 1}}", r"etcd exited with status \d.*\n.*no-such"),
        (
            "apiServer: {flags: {no-such: 1}}",
            r"kube-apiserver exited with status 1.*\n.*unknown flag: --no-such",
        ),
        pytest.param(
            "kubelet: {flags: {no-such: 1}}",
            r"(?s)worker-1/kubelet exited.*--no-such",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "scheduler: {config: {parallelism: -1}}",
            r"(?s)kube-scheduler exited.*parallelism",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "controllerManager: {flags: {controllers: [nope]}}",
            r"(?s)kube-controller-manager exited.*nope",
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "kubeProxy: {config: {clusterCIDR: nope}}", r"(?s)kube-proxy exited.*nope", marks=pytest.mark.slow
        ),
    ],
)
def test_a_component_that_dies_at_start_is_named_with_its_last_words(
    state, name, start_with, mistake, complaint
):
    with pytest.raises(HarnessError, match=complaint):
        start_with(mistake, name=name)

    assert_nothing_is_left(state, name)
