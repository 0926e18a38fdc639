"""What a start asks of kind and of the engine, with small scripts in place of the programs."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from harness.errors import HarnessError
from harness.polling import wait_until
from harness.providers import ClusterRequest
from harness.providers.kind import images, program
from harness.providers.kind.cluster import KindCluster
from harness.providers.kind.engine import Engine
from harness.providers.kind.starting import start_cluster
from harness.providers.registry import Home

# As Podman without a terminal: it will not guess a registry, and it knows what it built under localhost/.
PODMAN = """
case "$*" in
    info*) echo '{"host": {"cpus": 4, "memTotal": 8589934592, "security": {"rootless": true}}}' ;;
    'image inspect'*' built:1') echo '["localhost/built:1"]' ;;
    'image inspect'*) exit 125 ;;
    'pull'*registry.example/*) touch "$0.pulled" ;;
    pull*) echo 'short-name resolution enforced but cannot prompt without a TTY' >&2; exit 125 ;;
esac
"""
KIND = """
[ "$1" != version ] || { echo "kind v$RELEASE go1.25.5 linux/amd64"; exit; }
echo "ERROR: this is kind $RELEASE"
exit 1
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.delenv(images.NODE_IMAGE_VARIABLE, raising=False)
    monkeypatch.setattr(program, "pinned_prefix", lambda _: tmp_path / "pinned")

    def install(name, script, folder="bin"):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / name).write_text(f"#!/bin/sh\n{script}")
        (tmp_path / folder / name).chmod(0o755)

    install("podman", PODMAN)
    install("kind", f"RELEASE=0.31.0{KIND}", "pinned/bin")
    return install


@pytest.fixture
def start(install, tmp_path):
    def start(kind="0.32.0", version="1.34", **wishes):
        """How the start ended, and the configuration that kind was given."""
        install("kind", f"RELEASE={kind}{KIND}")
        home = Home(path=tmp_path, provider="kind", keep=False, owner=0, token="t")
        request = ClusterRequest(version=version, **{"stress_image": "registry.example/stress:1"} | wishes)
        with pytest.raises(HarnessError) as ending:
            start_cluster(request, home, Engine(program="podman", address={}, cores=4))
        given = tmp_path / "kind.json"
        return str(ending.value), json.loads(given.read_text()) if given.exists() else None

    return start


@pytest.mark.parametrize(
    ("on_path", "wishes", "ending"),
    [
        ("0.33.0-alpha+abc", {"version": "1.37"}, "this is kind 0.33.0"),
        ("0.32.0", {"version": "1.31"}, "this is kind 0.32.0"),
        ("0.20.0", {"version": "1.36"}, "this is kind 0.31.0"),
        ("nonsense", {}, "this is kind 0.31.0"),
        ("0.31.0", {"version": "1.37"}, "Kubernetes 1.37 needs kind 0.32.0 or later"),
        ("0.31.0", {"node_image": "registry.example/node:v1.37.0"}, "1.37 needs kind 0.32.0"),
    ],
)
def test_the_kind_on_path_is_used_only_if_it_can_start_the_version(start, on_path, wishes, ending):
    assert ending in start(on_path, **wishes)[0]


@pytest.mark.parametrize(
    ("image", "given", "pulled"),
    [
        (None, images.published_image("1.34"), False),
        ("built:1", "localhost/built:1", False),
        ("registry.example/node:1", "registry.example/node:1", True),
    ],
)
def test_podman_is_never_left_to_guess_a_registry(start, tmp_path, image, given, pulled):
    ending, configuration = start(node_image=image)

    assert "this is kind" in ending
    assert {node["image"] for node in configuration["nodes"]} == {given}
    assert (tmp_path / "bin/podman.pulled").exists() == pulled


def test_pods_name_a_stress_image_as_podman_saves_it(install, tmp_path):
    assert (
        images.stress_image(Engine(program="podman", address={}), "built:1", tmp_path)[0]
        == "localhost/built:1"
    )


def test_a_signal_does_not_wait_for_kind_to_finish_pulling(install, tmp_path):
    pulling = tmp_path / "pulling"
    install("kind", f'[ "$1" != version ] || exec echo kind v0.32.0\necho $$ > {pulling}\nexec sleep 600')
    command = [sys.executable, "-m", "harness", "up", "--provider=kind"]
    chosen = {"KIND_EXPERIMENTAL_PROVIDER": "podman", "KUBE_HARNESS_STATE": str(tmp_path / "state")}

    with subprocess.Popen(command, env=os.environ | chosen) as up:
        wait_until(lambda: pulling.exists() and pulling.read_text(), "kind to begin")
        up.terminate()

    assert up.returncode == 128 + signal.SIGINT
    assert not psutil.pid_exists(int(pulling.read_text()))


def test_a_signal_just_as_kind_is_started_ends_it_too(install, tmp_path):
    install("kind", f'[ "$1" != version ] || exec echo kind v0.32.0\nsleep 5; touch {tmp_path}/outlived')
    script = """
import signal, subprocess, sys
from harness.cli.main import main

class Signalled(subprocess.Popen):
    def __init__(self, command, **options):
        super().__init__(command, **options)
        if "--retain" in command:
            signal.raise_signal(signal.SIGTERM)

subprocess.Popen = Signalled
sys.exit(main(["up", "--provider=kind"]))
"""
    chosen = {"KIND_EXPERIMENTAL_PROVIDER": "podman", "KUBE_HARNESS_STATE": str(tmp_path / "state")}

    up = subprocess.run([sys.executable, "-c", script], env=os.environ | chosen)

    assert up.returncode == 128 + signal.SIGINT
    assert not (tmp_path / "outlived").exists()


@pytest.mark.parametrize("plain", [False, True], ids=["a profile", "a kind configuration"])
def test_every_node_may_run_on_cgroup_v1(start, tmp_path, plain):
    (tmp_path / "own.yaml").write_text(
        "kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\nkubeadmConfigPatches: [own]"
    )

    _, configuration = start(version="1.35", profile=str(tmp_path / "own.yaml") if plain else None)

    first, *others = configuration["kubeadmConfigPatches"]
    assert json.loads(first) == {"kind": "KubeletConfiguration", "failCgroupV1": False}
    assert others == ["own"] if plain else len(others) == 3


def test_an_image_of_another_version_is_refused_unless_it_is_how_a_newer_one_is_asked_for():
    images.check_version("1.36", "1.34")
    for held, wanted in (("1.35", "1.36"), ("1.33", "1.34")):
        with pytest.raises(HarnessError, match=f"holds Kubernetes {held}, not {wanted}"):
            images.check_version(held, wanted)


@pytest.mark.parametrize(
    "table",
    ['plugins."io.containerd.grpc.v1.cri".containerd', "plugins.'io.containerd.cri.v1.images'"],
    ids=["containerd 1", "containerd 2"],
)
def test_an_image_is_unpacked_by_the_nodes_own_snapshotter(install, tmp_path, table):
    (tmp_path / "config.toml").write_text(
        f'[plugins.other]\nsnapshotter = ""\n[{table}]\nsnapshotter = "native"'
    )
    install("podman", 'shift; [ "$1" != --interactive ] || shift; shift; exec "$@"')
    install("containerd", f"cat {tmp_path}/config.toml")
    install("ctr", f'[ "$4" != import ] || echo "$@" > {tmp_path}/imported')
    home = Home(path=tmp_path, provider="kind", keep=False, owner=0, token="t")
    state = {"containers": {"worker": "node"}, "control_planes": [], "unconfined_memory": None}
    home.save(state | {"engine": {"program": "podman", "address": {}}, "stress_image": ""})

    KindCluster(home, None).load_image(tmp_path / "config.toml")

    assert "--snapshotter=native" in (tmp_path / "imported").read_text().split()
