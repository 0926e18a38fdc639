"""The supervisor, with small programs in place of Kubernetes. None of this needs privilege."""

import json
import os
import signal
import socket
import subprocess
import sys

import pytest

from harness.errors import HarnessError
from harness.polling import wait_until
from harness.providers import controlplane, registry
from harness.providers.controlplane.plane import runs_controller
from harness.providers.daemon.forwarder import forward
from harness.providers.profile import Component, Profile
from harness.providers.signals import uninterrupted
from harness.providers.supervisor import NotRunning, Program, Supervisor, daemon_command
from tests.native import host

pytestmark = pytest.mark.skipif(bool(controlplane.obstacle()), reason=str(controlplane.obstacle()))

OWNER = """
import sys
from harness.providers import registry, supervisor
home = registry.claim("owned", provider="native", keep=False)
supervisor.Supervisor(home).launch()
supervisor.Supervisor(home).start(supervisor.Program("idle", ["/bin/sleep", "600"]))
if sys.argv[1] == "keep":
    home.kept_marker.touch()
"""


@pytest.fixture
def supervisor(state):
    # The longest name, so that the socket's path is too long for a socket address.
    supervisor = Supervisor(registry.claim("n" * 40, provider="native", keep=False))
    supervisor.launch()
    return supervisor


def shell(name, script):
    return Program(name, ["/bin/sh", "-c", script])


def survivors(state):
    return sorted(process.name() for process in host.processes(state, "none"))


def test_a_program_is_started_once_and_a_stop_is_not_a_death(supervisor, state):
    supervisor.start(Program("idle", ["/bin/sleep", "600"]))
    supervisor.start("idle")
    assert survivors(state).count("sleep") == 1

    supervisor.stop("idle")
    supervisor.stop("idle")

    supervisor.check()
    assert "sleep" not in survivors(state)


def test_a_node_that_the_first_release_defined_starts_with_the_present_launcher(supervisor):
    launcher = "/old/site-packages/harness/providers/resident/launch.py"
    settings = json.dumps({"name": "worker-1", "patience": 30})
    supervisor.define(Program("power", ["/bin/echo", "-I", "-S", launcher, "node", settings]))

    supervisor.start("power")

    wait_until(supervisor.ended, "the program to end")
    present = daemon_command("node", {"name": "worker-1", "timeout": 30})
    assert supervisor.tail("power", 1) == " ".join(present[1:])


def test_a_death_is_reported_with_its_cause_and_not_the_usage_after_it(supervisor):
    supervisor.start(shell("picky", "echo 'Error: unknown flag'; seq 100; exit 3"))
    wait_until(lambda: not supervisor.is_running("picky"), "the program to end")

    with pytest.raises(HarnessError) as caught:
        supervisor.check()
    assert str(caught.value) == "picky exited with status 3. Its log ends:\n    Error: unknown flag"


def test_a_program_that_is_not_there_is_named(supervisor):
    with pytest.raises(HarnessError, match=r"No such file.*/no/such/program"):
        supervisor.start(Program("ghost", ["/no/such/program"]))


def test_a_command_reads_its_input_and_none_of_the_owners_environment(supervisor, tmp_path):
    (tmp_path / "input").write_text("hello")

    assert (
        supervisor.run(shell("echo", 'cat; echo " [$KUBE_HARNESS_STATE]"'), tmp_path / "input")
        == "hello []\n"
    )


@pytest.mark.parametrize("supervisor_was_killed", [False, True])
def test_shutting_down_ends_grandchildren_too(supervisor, state, supervisor_was_killed):
    supervisor.start(shell("parent", "trap '' TERM; sleep 600 & sleep 600"))
    wait_until(lambda: survivors(state).count("sleep") == 2, "both grandchildren")
    if supervisor_was_killed:
        os.kill(supervisor.pid, signal.SIGKILL)

    supervisor.shut_down()

    wait_until(lambda: not survivors(state), "the last process to leave the process table")
    with pytest.raises(NotRunning):
        supervisor.check()


def test_programs_end_with_their_owner(state):
    subprocess.run([sys.executable, "-c", OWNER, "leave"], check=True)

    wait_until(lambda: not survivors(state), "the programs to follow their owner")


def test_kept_programs_outlive_their_owner(state):
    subprocess.run([sys.executable, "-c", OWNER, "keep"], check=True)
    supervisor = Supervisor(registry.find("owned"))

    assert supervisor.answers()  # by its next answer it has seen the owner go
    assert supervisor.is_running("idle")


def test_the_forwarder_carries_both_ways_and_passes_on_the_end():
    door = socket.create_server(("127.0.0.1", 0))
    with socket.create_server(("127.0.0.1", 0)) as server:
        forward(door, server.getsockname()[1])
        with socket.create_connection(door.getsockname(), timeout=30) as client:
            client.sendall(b"ping")
            with server.accept()[0] as connection:
                connection.sendall(connection.recv(4).upper())
            assert client.makefile("rb").read() == b"PING"


def test_a_signal_waits_until_an_uninterrupted_block_is_over():
    seen = []
    previous = signal.signal(signal.SIGTERM, lambda *_: seen.append("signal"))
    try:
        with uninterrupted():
            signal.raise_signal(signal.SIGTERM)
            seen.append("work")
    finally:
        signal.signal(signal.SIGTERM, previous)

    assert seen == ["work", "signal"]


@pytest.mark.parametrize(
    ("controllers", "runs"),
    [
        (None, True),
        (["*", "-disruption-controller"], True),
        (["*", "-node-lifecycle-controller"], False),
        (["*", "-nodelifecycle"], False),
        (["replicaset"], False),
        (["nodelifecycle"], True),
    ],
)
def test_start_up_knows_which_controllers_not_to_wait_for(tmp_path, controllers, runs):
    manager = Component(patch={"flags": {"controllers": controllers}})
    profile = Profile(name="p", path=tmp_path, controller_manager=manager)

    assert runs_controller(profile, "node-lifecycle-controller") is runs
