"""Native clusters in other versions, settings and surroundings."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.errors import HarnessError
from harness.images import Layer, write_archive
from harness.kube import Api
from harness.kube.stress import fill_disk
from harness.polling import wait_until
from harness.providers.native import toolbox
from harness.providers.supervisor import Program
from harness.tools import cache_directory
from tests.native.pods import answers, start_pod, start_service

slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("nodes", "complaint"),
    [("{count: 201}", "1 to 200 nodes, not 201"), ("{cpu: 4000}", "worker-1 asks for 4000000m of cpu")],
)
def test_nodes_that_this_machine_cannot_make_are_refused(start_with, nodes, complaint):
    with pytest.raises(HarnessError, match=rf"profile\.yaml: nodes: .*{complaint}.*sim provider"):
        start_with(nodes=nodes)


def test_another_proxy_mode_is_refused(start_with):
    with pytest.raises(HarnessError, match="runs nftables, not 'ipvs'"):
        start_with("kubeProxy: {config: {mode: ipvs}}")


@slow
@pytest.mark.live
@pytest.mark.parametrize("version", ["1.31", "1.32", "1.33", "1.34"])
def test_every_version_serves_a_pod(start_with, version):
    cluster = start_with(version=version)
    api = Api(cluster.kubeconfig)

    service = start_service(api)

    wait_until(lambda: answers(cluster, service), "the Service to answer")
    assert api.get("Node", "worker-1")["status"]["nodeInfo"]["kubeletVersion"].startswith(f"v{version}.")


@slow
@pytest.mark.live
def test_a_bare_machine_with_odd_paths_gets_every_program_from_the_cache(start_with, monkeypatch, tmp_path):
    which = toolbox.shutil.which
    fetchable = toolbox._PACKAGES

    def only_in_the_cache(name, path=None):
        found = which(name, path=path)
        return None if name in fetchable and not str(found).startswith(str(cache_directory())) else found

    monkeypatch.setattr(toolbox.shutil, "which", only_in_the_cache)
    monkeypatch.setenv("KUBE_HARNESS_STATE", str(tmp_path / "état, 'of' the \"art\""))
    cluster = start_with()

    service = start_service(Api(cluster.kubeconfig))

    wait_until(lambda: answers(cluster, service), "the Service to answer")
    cluster.down()


@slow
@pytest.mark.live
def test_an_unused_image_outlasts_disk_pressure(start_with, tmp_path):
    cluster = start_with()
    api = Api(cluster.kubeconfig)
    layer = Layer()
    layer.file("/note", "hello")
    write_archive(tmp_path / "image.tar", "kube-harness.test/unused:1", [layer], entrypoint=["/note"])
    cluster.load_image(tmp_path / "image.tar")

    hog = start_pod(api, "hog", "worker-1", fill_disk("1700Mi"))
    wait_until(lambda: api.refresh(hog)["status"].get("reason") == "Evicted", "the pod to be evicted")

    tools = toolbox.gather(None)
    listing = Program("ctr", [tools.programs["ctr"], "-n=k8s.io", "images", "list"], tools.environment)
    images = cluster.nodes["worker-1"].init.run(listing)
    assert "kube-harness.test/unused:1" in images
    assert "kube-harness.test/pause:1" in images


@slow
@pytest.mark.live
@pytest.mark.usefixtures("native_machine", "state")
def test_clusters_start_side_by_side():
    def up(name):
        command = [sys.executable, "-m", "harness", "up", "--provider=native", f"--name={name}"]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(up, ["one", "two", "three", "three"]))

    assert sorted(result.returncode for result in results) == [0, 0, 0, 2]
    apis = [Api(Path(result.stdout.strip())) for result in results if result.returncode == 0]
    assert len({api.get("Node", "worker-1")["metadata"]["uid"] for api in apis}) == 3
