"""One native cluster, handled through `attach` as another process would."""

import secrets
import ssl
import stat
import subprocess
import sys
import urllib.error
import urllib.request

import psutil
import pytest

from harness import providers
from harness.clock import scaled
from harness.errors import HarnessError
from harness.images import Layer, write_archive
from harness.kube import Api, ApiError, Unreachable
from harness.kube.stress import show
from harness.polling import wait_until
from tests.native import host
from tests.native.pods import answers, start_pod, start_service

pytestmark = pytest.mark.live

NAME = f"test-{secrets.token_hex(3)}"
PROFILE = """
version: 1
extends: default
nodes:
  $patch: replace
  worker: {count: 1}
  small:
    count: 1
    memory: 768Mi
    disk: 1Gi
    pids: 900
    cpu: 500m
    labels: {node-role.kubernetes.io/small: ""}
    taints: [{key: small, effect: PreferNoSchedule}]
    kubelet: {config: {maxPods: 17}}
"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("native")


@pytest.fixture(scope="module")
def cluster(native_machine, directory):
    (directory / "profile.yaml").write_text(PROFILE)
    before = host.settings()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBE_HARNESS_STATE", str(directory / "state"))
        request = providers.ClusterRequest(
            provider="native", profile=str(directory / "profile.yaml"), name=NAME
        )
        owned = providers.start(request)
        try:
            yield providers.attach(NAME)
            during = host.settings()
        finally:
            owned.down()
        owned.down()
    assert host.traces(directory / "state", NAME) == {}
    for later in (during, host.settings()):
        # A kernel module that is loaded on demand brings new sysctls.
        assert {name: later.get(name) for name in before} == before


@pytest.fixture(scope="module")
def api(cluster):
    api = Api(cluster.kubeconfig)
    yield api
    api.close()


@pytest.fixture(scope="module")
def service(api):
    return start_service(api)


def kubelet_answers(api, node):
    try:
        return api.text(f"/api/v1/nodes/{node}/proxy/healthz") == "ok"
    except ApiError:
        return False


def container_status(api, name):
    return api.get("Pod", name, "default")["status"]["containerStatuses"][0]


def test_each_node_has_the_size_and_settings_of_its_pool(api):
    small, worker = api.list("Node")
    summary = api.request("GET", "/api/v1/nodes/small-1/proxy/stats/summary")["node"]

    assert [node["status"]["capacity"]["memory"] for node in (small, worker)] == ["768Mi", "1Gi"]
    assert [node["status"]["capacity"]["pods"] for node in (small, worker)] == ["17", "110"]
    assert small["status"]["allocatable"]["cpu"] == "500m"
    assert "node-role.kubernetes.io/small" in small["metadata"]["labels"]
    assert small["spec"]["taints"] == [{"key": "small", "effect": "PreferNoSchedule"}]
    assert 0.9 * 2**30 < summary["fs"]["capacityBytes"] <= 2**30
    assert summary["fs"]["inodes"] == 32768
    assert summary["rlimit"]["maxpid"] == 900
    assert 10 < summary["rlimit"]["curproc"] < 200


def test_a_host_path_is_the_nodes_and_not_the_hosts(api):
    volume = {"name": "etc", "hostPath": {"path": "/etc"}}
    container = {"volumeMounts": [{"name": "etc", "mountPath": "/node"}]}
    pod = start_pod(api, "peek", "small-1", show("/node/os-release"), volumes=[volume], container=container)

    wait_until(lambda: "kube-harness native node" in api.logs(pod), "the pod to show the node's os-release")


def test_the_host_sees_one_listener_which_is_on_loopback_and_wants_a_certificate(cluster, directory):
    ours = {process.pid for process in host.processes(directory / "state", NAME)}
    (listener,) = [c for c in psutil.net_connections() if c.pid in ours and c.status == psutil.CONN_LISTEN]
    assert listener.laddr.ip == "127.0.0.1"

    trust = ssl.create_default_context(cafile=cluster.kubeconfig.parent / "pki/ca.crt")
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
    )
    with pytest.raises(urllib.error.HTTPError, match="401"):
        opener.open(f"https://127.0.0.1:{listener.laddr.port}/version", timeout=scaled(10))


def test_keys_kubeconfigs_and_etcd_are_private(cluster):
    home = cluster.kubeconfig.parent
    secret = [*home.rglob("*.key"), *home.rglob("*kubeconfig")]

    assert len(secret) > 10
    assert {stat.S_IMODE(path.stat().st_mode) for path in secret} == {0o600}
    assert {stat.S_IMODE(path.stat().st_mode) for path in (home, *home.glob("etcd-*:0"))} == {0o700}


def test_the_cluster_network_has_no_way_out(cluster):
    routes = subprocess.check_output(cluster.inside_network(["cat", "/proc/net/route"]), text=True)

    assert {line.split()[0] for line in routes.splitlines()[1:]} == {"nodes"}
    assert "00000000" not in {line.split()[1] for line in routes.splitlines()}


def test_the_kubeconfig_and_a_listener_work_inside_the_network(cluster):
    server = cluster.kubeconfig.read_text().partition("https://127.0.0.1:")[2].split()[0]
    with cluster.listen() as listener:
        for port in (server, listener.getsockname()[1]):
            connect = f"import socket; socket.create_connection(('127.0.0.1', {port}))"
            subprocess.run(cluster.inside_network([sys.executable, "-S", "-c", connect]), check=True)
        listener.settimeout(scaled(10))
        listener.accept()[0].close()


def test_an_image_reaches_every_node(cluster, api, tmp_path):
    layer = Layer()
    layer.file("/note", "hello")
    write_archive(tmp_path / "image.tar", "kube-harness.test/note:1", [layer], entrypoint=["/note"])

    cluster.load_image(tmp_path / "image.tar")

    def holders():
        return [node for node in api.list("Node") if "kube-harness.test/note:1" in str(node["status"])]

    for node in ("worker-1", "small-1"):  # a kubelet lists its images when it starts, then every 30s
        cluster.set_kubelet(node, running=False)
        cluster.set_kubelet(node, running=True)
    wait_until(lambda: len(holders()) == 2, "both nodes to list the image")


def test_what_is_not_there_is_named(cluster, tmp_path):
    (tmp_path / "empty.tar").write_text("not an archive")
    with pytest.raises(HarnessError, match=r"import of .*empty\.tar failed on node"):
        cluster.load_image(tmp_path / "empty.tar")
    with pytest.raises(HarnessError, match="no node 'worker-9', only worker-1, small-1"):
        cluster.set_node("worker-9", running=False)
    with pytest.raises(HarnessError, match="choose one of kube-apiserver"):
        cluster.set_component("etcd", running=False)


def test_logs_are_named_by_component(cluster):
    logs = cluster.logs(3)

    assert {
        "kube-apiserver",
        "kube-scheduler",
        "kube-proxy",
        "worker-1/kubelet",
        "small-1/containerd",
    } <= set(logs)
    assert len(logs["kube-apiserver"].splitlines()) == 3


def test_an_unplugged_node_is_unreachable_until_it_is_plugged_in(cluster, service):
    wait_until(lambda: answers(cluster, service), "the Service to answer")

    for _ in range(2):
        cluster.set_link("worker-1", connected=False)
    assert not answers(cluster, service)

    for _ in range(2):
        cluster.set_link("worker-1", connected=True)
    wait_until(lambda: answers(cluster, service), "the Service to answer again")


def test_containers_outlive_their_kubelet_but_not_a_power_cut(cluster, api, service, directory):
    wait_until(lambda: answers(cluster, service), "the Service to answer")
    cluster.set_kubelet("worker-1", running=False)
    assert not kubelet_answers(api, "worker-1")
    assert answers(cluster, service)

    for _ in range(2):
        cluster.set_node("worker-1", running=False)
    assert "httpd" not in {process.name() for process in host.processes(directory / "state", NAME)}
    assert len(host.traces(directory / "state", NAME)["loop devices"]) == 1

    for _ in range(2):
        cluster.set_node("worker-1", running=True)
    wait_until(lambda: container_status(api, "web")["restartCount"] == 1, "the container to restart")
    wait_until(lambda: answers(cluster, service), "the Service to answer again")


@pytest.mark.slow
def test_the_api_server_comes_back_with_its_data(cluster, api):
    before = api.get("Namespace", "default")["metadata"]["uid"]

    cluster.set_component("kube-apiserver", running=False)
    with pytest.raises(Unreachable):
        api.get("Namespace", "default")
    cluster.set_component("kube-apiserver", running=True)

    assert api.get("Namespace", "default")["metadata"]["uid"] == before
