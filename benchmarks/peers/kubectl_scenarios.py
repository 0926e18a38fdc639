"""The tests of benchmarks/scenarios.py, for pytest-kubernetes, in as few calls of kubectl as will do."""

import json
import os
import secrets

import pytest

NODE = "worker-1"
SLOT = "example.test/slot"
PRIORITIES = {"low": 10, "medium": 100, "high": 1000}

pytestmark = pytest.mark.k8s(keep=True)  # or it would sleep for a second after each test


def manifest(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def together(*items):
    return {"apiVersion": "v1", "kind": "List", "items": list(items)}


def pod_spec(priority):
    container = {"name": "main", "image": os.environ["STRESS_IMAGE"]}
    spec = {"containers": [container], "automountServiceAccountToken": False}
    if priority:
        container["resources"] = {"limits": {SLOT: 1}}
        spec["priorityClassName"] = priority
    return spec


def pod(name, namespace, priority=None):
    return manifest("v1", "Pod", name, namespace, spec=pod_spec(priority))


def deployment(name, namespace, replicas, priority=None):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(priority)}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return manifest("apps/v1", "Deployment", name, namespace, spec=spec)


def start_quota(k8s, namespace, pods):
    k8s.apply(manifest("v1", "ResourceQuota", "pods", namespace, spec={"hard": {"pods": pods}}))
    k8s.wait("resourcequota/pods", "jsonpath={.status.used.pods}=0", namespace=namespace)


@pytest.fixture
def namespace(k8s):
    name = f"peer-{secrets.token_hex(3)}"
    k8s.apply(manifest("v1", "Namespace", name))
    k8s.wait("serviceaccount/default", "create", namespace=name)
    yield name
    k8s.kubectl(["delete", "namespace", name], as_dict=False)


@pytest.fixture
def two_slots(k8s):
    def give(slots):
        change = json.dumps({"status": {"capacity": {SLOT: slots}, "allocatable": {SLOT: slots}}})
        k8s.kubectl(["patch", "node", NODE, "--subresource=status", "--type=merge", "-p", f"'{change}'"])

    api_version = "scheduling.k8s.io/v1"
    k8s.apply(together(*(manifest(api_version, "PriorityClass", n, value=v) for n, v in PRIORITIES.items())))
    give("2")
    yield
    give(None)
    k8s.kubectl(["delete", "priorityclass", *PRIORITIES], as_dict=False)


def test_the_lowest_priority_is_preempted(k8s, two_slots, namespace):
    k8s.apply(together(pod("low", namespace, "low"), pod("medium", namespace, "medium")))
    k8s.wait("pod/low pod/medium", "condition=Ready", namespace=namespace)

    k8s.apply(pod("urgent", namespace, "high"))

    k8s.wait("pod/urgent", "condition=Ready", namespace=namespace)
    left = k8s.kubectl(["get", "pods", "-n", namespace])["items"]
    assert {one["metadata"]["name"] for one in left} == {"medium", "urgent"}


def test_preemption_breaks_a_budget(k8s, two_slots, namespace):
    spec = {"minAvailable": 2, "selector": {"matchLabels": {"app": "quorum"}}}
    budget = manifest("policy/v1", "PodDisruptionBudget", "quorum", namespace, spec=spec)
    k8s.apply(together(deployment("quorum", namespace, 2, "low"), budget))
    k8s.wait("pdb/quorum", "jsonpath={.status.currentHealthy}=2", namespace=namespace)

    k8s.apply(pod("urgent", namespace, "high"))

    k8s.wait("pod/urgent", "condition=Ready", namespace=namespace)
    assert (
        len(k8s.kubectl(["get", "events", "-n", namespace, "--field-selector=reason=Preempted"])["items"])
        == 1
    )


def test_a_quota_refuses_a_pod(k8s, namespace):
    start_quota(k8s, namespace, 1)
    k8s.apply(pod("first", namespace))
    k8s.wait("pod/first", "condition=Ready", namespace=namespace)

    with pytest.raises(RuntimeError, match="exceeded quota"):
        k8s.apply(pod("second", namespace))


def test_a_quota_stops_a_deployment(k8s, namespace):
    start_quota(k8s, namespace, 2)

    k8s.apply(deployment("web", namespace, 3))

    k8s.wait("deployment/web", "condition=ReplicaFailure", namespace=namespace)
    k8s.wait("deployment/web", "jsonpath={.status.readyReplicas}=2", namespace=namespace)
