"""`up` with the kind provider going wrong: one message, status 2, and nothing left."""

import os
import signal
import subprocess
import sys

import pytest

from harness.polling import UNHURRIED, wait_until
from harness.providers import registry

pytestmark = [pytest.mark.live, pytest.mark.slow]

COMMAND = [sys.executable, "-m", "harness"]
UP = [*COMMAND, "up", "--provider", "kind", "--name", "failing"]
ONE_NODE = "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\n"


def docker(*arguments):
    return subprocess.run(["docker", *arguments], capture_output=True, text=True, check=True).stdout.split()


def everything():
    return docker("ps", "--all", "--quiet"), docker("volume", "ls", "--quiet"), registry.homes()


@pytest.fixture(autouse=True)
def nothing_is_left(contained_engine):
    before = everything()
    yield
    assert everything() == before


@pytest.fixture
def profile(tmp_path):
    def profile(text):
        (tmp_path / "profile.yaml").write_text(text)
        return f"--profile={tmp_path / 'profile.yaml'}"

    return profile


def refusal(*arguments, **environment):
    result = subprocess.run([*UP, *arguments], env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 2, result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr


def test_an_unreachable_engine(tmp_path):
    assert "docker does not answer; start it" in refusal(DOCKER_HOST=f"unix://{tmp_path}/absent.sock")


def test_an_image_that_cannot_be_pulled():
    message = refusal(KUBE_HARNESS_NODE_IMAGE="127.0.0.1:1/absent:1")

    assert "cannot pull the node image 127.0.0.1:1/absent:1" in message
    assert "kube-harness image node" in message


def test_an_image_of_another_version(profile):
    assert ", not 1.31: ask for" in refusal("--version=1.31", profile(ONE_NODE))


def test_a_kind_configuration_that_kind_refuses(profile):
    assert "field nodez not found" in refusal(profile(f"{ONE_NODE}nodez: []"))


def test_a_component_that_dies_at_start(profile):
    message = refusal(profile("version: 1\nnodes: {worker: {}}\napiServer: {flags: {no-such-flag: 1}}"))

    assert "kube-apiserver keeps dying on control-plane" in message
    assert "unknown flag: --no-such-flag" in message


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=lambda how: how.name)
def test_a_signal_while_the_nodes_are_being_made(how):
    containers = docker("ps", "--all", "--quiet")
    with subprocess.Popen(UP) as up:
        wait_until(lambda: docker("ps", "--all", "--quiet") != containers, "a node to appear", pace=UNHURRIED)
        up.send_signal(how)

    if how == signal.SIGKILL:
        subprocess.run([*COMMAND, "cleanup"], check=True)
