"""The stand-ins against what the real controllers made of compared.yaml."""

import json
from pathlib import Path

import pytest

from harness.model.controllers import surge_and_unavailability
from tests.rehearse.stand_ins.resources import played

HERE = Path(__file__).parent
OBSERVED = json.loads((HERE / "observed.json").read_text())
# The StatefulSet controller adds these, to a stand-in's pods too.
OF_A_STATEFUL_SET = {
    "apps.kubernetes.io/pod-index",
    "controller-revision-hash",
    "statefulset.kubernetes.io/pod-name",
}


@pytest.fixture(scope="module")
def workloads():
    found = {}
    for each in played(HERE / "compared.yaml")[0].head.built_in:
        if each.maker:
            found.setdefault(str(each.maker.ref).removeprefix("default/"), []).append(each)
        else:
            assert each.spec["replicas"] == 0  # the Deployment of a workloadRef
    assert found.keys() == OBSERVED.keys()
    return found


def comparable(pod):
    labels = {key: value for key, value in pod["labels"].items() if key not in OF_A_STATEFUL_SET}
    if "rollouts-pod-template-hash" in labels:
        labels["rollouts-pod-template-hash"] = "some"
    return json.dumps(pod | {"labels": labels}, sort_keys=True)


@pytest.mark.parametrize("name", OBSERVED)
def test_the_pods_have_the_real_count_labels_and_resources(workloads, name):
    pods = []
    for workload in workloads[name]:
        template = workload.spec["template"]
        pod = {"labels": template["metadata"]["labels"]}
        pod["spread"] = template["spec"].get("topologySpreadConstraints", [])
        for group in ("containers", "initContainers"):
            pod[group] = {each["name"]: each.get("resources", {}) for each in template["spec"].get(group, ())}
        pods += [pod] * workload.spec["replicas"]
    assert sorted(map(comparable, pods)) == sorted(map(comparable, OBSERVED[name]["pods"]))


@pytest.mark.parametrize("name", OBSERVED)
def test_a_rollout_has_the_real_peak_and_trough(workloads, name):
    most = fewest = 0
    for workload in workloads[name]:
        replicas = workload.spec["replicas"]
        is_stateful = workload.kind == "StatefulSet" and "updateStrategy" not in workload.spec
        surge, unavailable = (0, 1) if is_stateful else surge_and_unavailability(workload.body, replicas)
        most, fewest = most + replicas + surge, fewest + replicas - unavailable
    assert (most, fewest) == (OBSERVED[name]["mostPods"], OBSERVED[name]["fewestReady"])
