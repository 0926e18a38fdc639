"""One real kind cluster, and each handle that the provider offers on it."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness import providers
from harness.capability import Capability
from harness.kube import Api, ApiError, Unreachable
from harness.kube.builders import manifest, pod
from harness.kube.objects import condition_of
from harness.kube.stress import serve_http
from harness.polling import UNHURRIED, wait_until

pytestmark = [pytest.mark.live, pytest.mark.slow]

FETCH = "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1], timeout=2).status)"


@pytest.fixture(scope="module")
def running(contained_engine):
    profile = str(Path(__file__).with_name("everything.yaml"))
    cluster = providers.start(providers.ClusterRequest(provider="kind", profile=profile))
    yield cluster
    cluster.down()


@pytest.fixture(scope="module")
def api(running):
    return Api(running.kubeconfig)


@pytest.fixture(scope="module")
def answers(running, api):
    """Whether a pod on special-1 answers through its Service."""
    web = api.create(in_default(pod("web", does=[serve_http()], spec={"nodeName": "special-1"})))
    ports = {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]}
    service = api.create(in_default(manifest("v1", "Service", "web", spec=ports)))
    command = running.inside_network([sys.executable, "-c", FETCH, f"http://{service['spec']['clusterIP']}"])

    def answers():
        return subprocess.run(command, capture_output=True, text=True).stdout == "200\n"

    yield answers
    api.delete(web, grace=0)


def in_default(obj):
    obj["metadata"]["namespace"] = "default"
    return obj


def readiness(api, node):
    return condition_of(api.get("Node", node), "Ready")["status"]


def test_each_node_is_as_the_profile_says(api):
    plain, special = api.get("Node", "plain-1"), api.get("Node", "special-1")

    assert (plain["status"]["capacity"]["memory"], plain["status"]["capacity"]["pods"]) == ("1Gi", "110")
    assert (
        special["status"]["allocatable"].items() >= {"memory": "700Mi", "cpu": "500m", "pods": "17"}.items()
    )
    assert special["spec"]["taints"] == [{"key": "special", "effect": "PreferNoSchedule"}]
    assert "node-role.kubernetes.io/special" in special["metadata"]["labels"]


def test_each_component_is_as_the_profile_says(api):
    pods = api.list("Pod", "kube-system")
    flags = {flag for one in pods for flag in one["spec"]["containers"][0].get("command", [])}
    admitted = api.create(in_default(pod("any")), dry_run=True)

    assert flags >= {"--snapshot-count=4321", "--v=1", "--config=/etc/kube-harness/scheduler.json"}
    assert 77 in [toleration["tolerationSeconds"] for toleration in admitted["spec"]["tolerations"]]
    assert "syncPeriod: 17s" in api.get("ConfigMap", "kube-proxy", "kube-system")["data"]["config.conf"]


def test_only_confined_pressure_is_offered(running):
    assert running.lacks(Capability.MEMORY_PRESSURE) is None
    assert "share the host's disk" in running.lacks(Capability.DISK_PRESSURE)
    assert "share the host's process ids" in running.lacks(Capability.PID_PRESSURE)


def test_logs_are_read_from_each_component(running):
    logs = providers.attach(running.name).logs(3)

    assert {len(logs[name].splitlines()) for name in ("etcd", "kube-scheduler", "plain-1/kubelet")} == {3}


def test_the_api_server_calls_back(running, api):
    with running.listen() as listener:
        listener.settimeout(0)
        host, port = listener.getsockname()
        hook = {
            "name": "callback.kube-harness.test",
            "clientConfig": {"url": f"https://{host}:{port}"},
            "rules": [
                {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"]}
            ],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 1,
        }
        kind = "ValidatingWebhookConfiguration"
        created = api.create(manifest("admissionregistration.k8s.io/v1", kind, "callback", webhooks=[hook]))

        def refused():
            try:
                api.create(in_default(manifest("v1", "Secret", "any")), dry_run=True)
            except ApiError:
                return True
            return False

        wait_until(refused, "the silent webhook to be called", pace=UNHURRIED)
        api.delete(created)
        listener.accept()[0].close()


def test_an_unplugged_node_stops_answering_until_plugged_in(running, answers):
    wait_until(answers, "the Service to answer", pace=UNHURRIED)

    for _ in range(2):
        running.set_link("special-1", connected=False)
    assert not answers()

    running.set_link("special-1", connected=True)
    wait_until(answers, "the Service to answer again", pace=UNHURRIED)


def test_a_dead_kubelet_leaves_its_containers_running(running, api, answers):
    wait_until(answers, "the Service to answer", pace=UNHURRIED)
    address = api.get("Pod", "web", "default")["status"]["podIP"]

    running.set_kubelet("special-1", running=False)
    wait_until(lambda: readiness(api, "special-1") == "Unknown", "the node to be missed", pace=UNHURRIED)
    subprocess.run(
        running.inside_network([sys.executable, "-c", FETCH, f"http://{address}:8080"]), check=True
    )

    running.set_kubelet("special-1", running=True)
    wait_until(lambda: readiness(api, "special-1") == "True", "the node to be Ready", pace=UNHURRIED)


def test_a_node_comes_back_from_a_power_cut_with_its_size_and_its_pods(running, api, answers):
    wait_until(answers, "the Service to answer", pace=UNHURRIED)

    for _ in range(2):
        running.set_node("special-1", running=False)
    assert not answers()

    running.set_node("special-1", running=True)
    wait_until(answers, "the Service to answer again", pace=UNHURRIED)
    assert api.get("Node", "special-1")["status"]["capacity"]["memory"] == "768Mi"


def test_the_api_server_is_killed_and_started(running, api):
    def ready():
        try:
            return api.text("/readyz", timeout=2) == "ok"
        except (ApiError, Unreachable):
            return False

    running.set_component("kube-apiserver", running=False)
    assert not ready()

    running.set_component("kube-apiserver", running=True)
    wait_until(ready, "the API server to be ready", pace=UNHURRIED)
