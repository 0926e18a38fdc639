import time
from contextlib import closing

import pytest

from harness import providers
from harness.capability import Capability
from harness.clock import scaled
from harness.cluster.drain import drain, is_drainable
from harness.history import Recorder
from harness.kube import Api, ApiError, stress
from harness.kube.builders import deployment, manifest
from harness.kube.objects import merged
from harness.kube.pods import is_ready, node_of, phase_of
from harness.polling import wait_until
from harness.providers import sim
from harness.providers.sim.nodes import SIMULATED, simulated_node

pytestmark = [pytest.mark.live, pytest.mark.skipif(bool(sim.obstacle()), reason=str(sim.obstacle()))]

PROFILE = """
version: 1
nodes:
  big: {count: 2, cpu: 96, memory: 1Ti, labels: {pool: big}, taints: [{key: big, effect: NoSchedule}]}
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    profile = tmp_path_factory.mktemp("sim") / "profile.yaml"
    profile.write_text(PROFILE)
    cluster = providers.start(providers.ClusterRequest(provider="sim", profile=str(profile)))
    yield cluster
    cluster.down()


@pytest.fixture
def api(running):
    with closing(Api(running.kubeconfig)) as api:
        yield api


@pytest.fixture
def recorder(api, tmp_path):
    with Recorder(api, tmp_path / "history.jsonl", kinds=["Pod"]) as recorder:
        yield recorder


def start(api, name, *actions, namespace="default", **spec):
    container = {"name": "main", "image": stress.STRESS_IMAGE, **stress.container_fields(actions)}
    spec |= {
        "containers": [container],
        "restartPolicy": "Never",
        "tolerations": [{"key": "big", "operator": "Exists"}],
    }
    metadata = {"name": name, "namespace": namespace}
    return api.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})


def wait(recorder, condition):
    deadline = time.monotonic() + scaled(60)
    with recorder.follow() as cursor:
        while not condition(cursor.state):
            assert time.monotonic() < deadline, "the pod never reached the awaited state"
            cursor.wait(1)
            list(cursor.advance())
        return cursor.state


def test_nodes_follow_the_profile_and_admit_to_having_no_kubelet(running, api):
    node = api.get("Node", "big-2")
    assert node["status"]["allocatable"]["memory"] == "1Ti"
    assert node["metadata"]["labels"]["pool"] == "big"
    assert node["spec"]["taints"] == [{"key": "big", "effect": "NoSchedule"}]
    assert "simulated" in providers.attach(running.name).lacks(Capability.KUBELET)


def test_a_pod_that_ignores_sigterm_is_ready_and_later_killed(api, recorder):
    pod = start(api, "stubborn", stress.ignore_sigterm())
    wait(recorder, lambda state: is_ready(state.current(pod) or pod))
    api.delete(pod, grace=1)
    last = wait(recorder, lambda state: not state.current(pod)).last_seen(pod)
    assert last["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 137


def test_a_pod_runs_to_its_end_on_a_node_that_a_user_added(api, recorder):
    pod = start(api, "brief", stress.exit_after(0.1), nodeName="extra")
    metadata = {"name": "extra", "annotations": {SIMULATED: "true"}}
    api.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
    state = wait(recorder, lambda state: phase_of(state.current(pod) or pod) == "Succeeded")
    assert not is_ready(state.current(pod))


@pytest.mark.parametrize(("group", "drained"), [("apps/v1", False), ("apps.kruise.io/v1alpha1", True)])
def test_a_drain_spares_only_built_in_daemon_sets(group, drained):
    owner = {"apiVersion": group, "kind": "DaemonSet", "controller": True}
    assert is_drainable({"metadata": {"ownerReferences": [owner]}}) == drained


def test_a_drain_outlasts_a_namespace_that_is_being_deleted(api, recorder):
    node = api.create(simulated_node("leaving", {}))
    namespace = api.create(manifest("v1", "Namespace", "doomed"))
    wait_until(lambda: api.list("ServiceAccount", "doomed"), "the default account")
    pod = start(api, "last", namespace="doomed", nodeName="leaving")
    api.delete(namespace)

    def is_forbidden():
        try:
            api.evict(pod, dry_run=True)
        except ApiError as error:
            return error.status == 403

    wait_until(is_forbidden, "admission to know that the namespace is terminating")
    drain(api, recorder, node)
    assert api.list("Pod", "doomed") == []


def test_a_drain_ends_though_a_pod_that_tolerates_the_cordon_comes_back(api, recorder):
    node = api.create(simulated_node("cordoned", {}) | {"spec": {"unschedulable": True}})
    tolerant = {"tolerations": [{"operator": "Exists"}]}
    web = deployment("web", on=node, does=[stress.trap_sigterm(delay=2)], spec=tolerant)
    api.create(merged(web, {"metadata": {"namespace": "default"}}))

    def ready(state):
        return [pod for pod in state.all("Pod") if node_of(pod) == "cordoned" and is_ready(pod)]

    (first,) = ready(wait(recorder, ready))
    drain(api, recorder, node, within=30)
    assert not wait(recorder, ready).current(first)
