"""Finding an engine, with small scripts in place of the two programs."""

import json
import shlex

import pytest

from harness.providers import kind
from harness.providers.kind.engine import find_engine

DOCKER = {"NCPU": 8, "MemTotal": 8 << 30, "SecurityOptions": ["name=seccomp"]}
PODMAN = {"host": {"cpus": 2, "memTotal": 2 << 30, "security": {"rootless": True}}}


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    monkeypatch.delenv("KIND_EXPERIMENTAL_PROVIDER", raising=False)

    def install(program, info):
        (tmp_path / program).write_text(f"#!/bin/sh\necho {shlex.quote(json.dumps(info))}\n")
        (tmp_path / program).chmod(0o755)

    return install


def test_with_no_program_the_mend_is_to_install_one(install):
    assert kind.obstacle() == "install Docker or Podman"


def test_a_client_whose_engine_is_down_is_not_an_engine(install):
    install("docker", {"NCPU": 0, "ServerErrors": ["Cannot connect to the Docker daemon"]})

    assert kind.obstacle() == "docker does not answer; start it (Cannot connect to the Docker daemon)"


def test_podman_is_used_when_docker_is_down(install):
    install("docker", {"ServerErrors": ["down"]})
    install("podman", PODMAN)

    engine = find_engine()

    assert (engine.program, engine.cores, engine.memory, engine.rootless) == ("podman", 2, 2 << 30, True)
    assert engine.environment()["KIND_EXPERIMENTAL_PROVIDER"] == "podman"


def test_an_engine_on_another_machine_is_not_used(install, monkeypatch):
    install("docker", DOCKER)
    monkeypatch.setenv("DOCKER_HOST", "ssh://builder.invalid")

    assert "DOCKER_HOST names another machine" in kind.obstacle()


def test_a_cluster_is_removed_from_the_engine_that_holds_it(install, monkeypatch):
    install("docker", DOCKER)
    engine = find_engine()
    monkeypatch.setenv("DOCKER_HOST", "unix:///another.sock")

    assert "DOCKER_HOST" not in engine.environment()
