import json
from pathlib import Path

import pytest

from harness.errors import HarnessError
from harness.model.versions import SUPPORTED
from harness.providers.kind.configuration import Translation
from harness.providers.kind.engine import Engine
from harness.providers.kind.images import published_image
from harness.providers.profile import load_profile
from harness.providers.registry import Home


@pytest.fixture
def translate(tmp_path):
    def translate(text, *, rootless=False):
        profile = tmp_path / "profile.yaml"
        profile.write_text(f"version: 1\nextends: default\n{text}")
        home = Home(path=tmp_path, provider="kind", keep=False, owner=0, token="")
        engine = Engine(program="docker", address={}, cores=4, rootless=rootless)
        return Translation(load_profile(profile), home, engine).configuration()

    return translate


def mounted(node, path):
    return next((Path(one["hostPath"]) for one in node["extraMounts"] if one["containerPath"] == path), None)


def kubelet_settings(node):
    patch = mounted(node, "/etc/kube-harness") / "kubeletconfiguration+json.json"
    return {change["path"][1:]: change["value"] for change in json.loads(patch.read_text())}


def test_a_worker_claims_only_its_own_memory_and_cpu(translate):
    worker = translate("nodes: {worker: {memory: 2Gi, cpu: 1500m}}")["nodes"][1]

    assert "MemTotal: 2097152 kB\n" in mounted(worker, "/proc/meminfo").read_text()
    assert kubelet_settings(worker)["systemReserved"]["cpu"] == "2500m"


def test_no_threshold_is_set_on_what_the_host_shares(translate):
    worker = translate("kubelet: {config: {evictionSoft: {nodefs.available: 1Gi}}}")["nodes"][1]
    settings = kubelet_settings(worker)

    assert [signal for signal, at in settings["evictionHard"].items() if at != "0%"] == ["memory.available"]
    assert settings["evictionSoft"] == {}


def test_a_rootless_node_is_given_no_size_and_so_no_threshold(translate):
    worker = translate("", rootless=True)["nodes"][1]

    assert mounted(worker, "/proc/meminfo") is None
    assert "evictionHard" not in kubelet_settings(worker)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [("{cpu: 8}", "the engine has 4 cores; lower `cpu`"), ("{count: 50}", "kind runs at most 20")],
)
def test_what_kind_cannot_give_is_refused(translate, nodes, message):
    with pytest.raises(HarnessError, match=message):
        translate(f"nodes: {{worker: {nodes}}}")


@pytest.mark.parametrize("version", SUPPORTED)
def test_each_version_has_a_published_image_pinned_by_digest(version):
    assert published_image(version).startswith(f"kindest/node:v{version}.")
    assert len(published_image(version).partition("@sha256:")[2]) == 64
