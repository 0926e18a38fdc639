import json
from contextlib import closing
from pathlib import Path

import pytest

from harness import providers
from harness.cli import snapshot
from harness.documents import read_documents
from harness.history import Recorder
from harness.kube import Api
from harness.kube.objects import name_of
from harness.kube.pods import disruption_of
from harness.providers import native
from harness.rehearse.findings import Report
from harness.rehearse.inputs.intake import bundle_of
from harness.rehearse.snapshot import outline
from tests.rehearse.checks import wait_for_ready_pods
from tests.rehearse.manifests import Scene, obj, priority_class, write

SECRET = "hunter2"
VERSION_1 = Path(__file__).with_name("snapshot-v1.json")


def test_no_place_for_a_credential_is_copied():
    container = {"name": "main", "image": "web", "env": [{"name": "A", "value": SECRET}], "args": [SECRET]}
    container["readinessProbe"] = {"httpGet": {"httpHeaders": [{"name": "Authorization", "value": SECRET}]}}
    volumes = [{"name": "v", "csi": {"volumeAttributes": {"password": SECRET}}}]
    (workload,) = (
        Scene("shop", 0).deployment("web", 1, pod={"containers": [container], "volumes": volumes}).objects
    )
    workload["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": SECRET}
    workload["spec"]["template"]["metadata"]["annotations"] = {"token": SECRET}
    storage = obj(
        "StorageClass", "fast", provisioner="a", parameters={"password": SECRET}, mountOptions=[SECRET]
    )
    kept = [outline(workload), outline(storage)]
    assert SECRET not in json.dumps(kept)
    assert kept[0]["spec"]["template"]["spec"]["containers"] == [{"name": "main", "image": "web"}]


def test_a_snapshot_of_version_1_is_read():
    bundle = bundle_of(read_documents(VERSION_1), "default", Report())
    (pod,) = bundle.of("Pod")
    assert (pod.dumped, pod.spec["nodeName"], pod.owner["kind"]) == (True, "worker-1", "ReplicaSet")


@pytest.mark.live
@pytest.mark.slow
@pytest.mark.skipif(bool(native.obstacle()), reason=str(native.obstacle()))
def test_a_snapshot_predicts_the_victims_on_real_kubelets(rehearse, tmp_path, request):
    cluster = providers.start(providers.ClusterRequest(provider="native"))
    request.addfinalizer(cluster.down)

    def sized(memory, priority=None):
        container = {
            "name": "main",
            "image": cluster.stress_image,
            "resources": {"requests": {"memory": memory}},
        }
        container["env"] = [{"name": "PASSWORD", "value": SECRET}]
        on = {"scene": None, "kubernetes.io/hostname": "worker-1"}
        return {"containers": [container], "nodeSelector": on, "priorityClassName": priority}

    before = (
        Scene("default", 0).daemon_set("agent", pod=sized("20Mi", "mid")).job("etl", pod=sized("20Mi", "mid"))
    )
    before.deployment("old", 1, pod=sized("250Mi")).stateful_set("db", 1, pod=sized("150Mi", "low"))
    before.deployment("guarded", 1, pod=sized("250Mi", "low")).budget("guarded", "guarded", minAvailable=1)
    change = Scene("default", 0).deployment("urgent", 1, pod=sized("300Mi", "high"))
    with closing(Api(cluster.kubeconfig)) as api, Recorder(api, tmp_path / "history.jsonl") as recorder:
        for each in (
            priority_class("low", 10),
            priority_class("mid", 50),
            priority_class("high", 90),
            *before.objects,
        ):
            api.create(each)
        wait_for_ready_pods(recorder, lambda ready: len(ready) == 5)
        api.create(priority_class("usual", 20, globalDefault=True))  # `old` now ranks below its replacement
        assert (
            snapshot.main(["--kubeconfig", str(cluster.kubeconfig), "-o", str(tmp_path / "snapshot.json")])
            == 0
        )
        assert SECRET not in (tmp_path / "snapshot.json").read_text()

        report = rehearse(tmp_path / "snapshot.json", "--apply", write(tmp_path / "change.yaml", change))

        api.create(change.objects[0])
        wait_for_ready_pods(
            recorder, lambda ready: {"urgent", "old"} <= set(ready) and "guarded" not in ready
        )
        pods = recorder.state().all("Pod", "default", deleted_too=True)

    victims = {name_of(pod) for pod in pods if disruption_of(pod) == "PreemptionByScheduler"}
    predicted = {
        name for each in report.findings if each.kind == "preempted" for name in each.evidence.split(", ")
    }
    assert len(victims) >= 2
    assert predicted == {f"Pod {name}" for name in victims}
