"""Run by test_memory_growth.py, on a cluster with real kubelets."""

from harness import HIGH, LOW, MEDIUM, pod
from harness.kube.objects import name_of
from harness.model.memory_growth import evictions
from suites.conftest import exact_requests  # noqa: F401
from suites.eviction.conftest import node_pressure  # noqa: F401

PODS = {  # class, its rank, request and limit
    "db": (HIGH, 3, "40Mi", "300Mi"),
    "web": (MEDIUM, 2, "20Mi", "200Mi"),
    "batch": (LOW, 1, "180Mi", "180Mi"),
}


def sized(name):
    _, _, request, limit = PODS[name]
    return {"requests": {"memory": request}, "limits": {"memory": limit}}


def test_the_kubelet_evicts_in_the_predicted_order(node_pressure):  # noqa: F811
    models = [pod(name, spec={"priority": PODS[name][1]}, **sized(name)) for name in PODS]
    predicted = list(evictions(models, 420 << 20))
    order = [name_of(each.victim.pod) for each in predicted]
    assert order == ["web", "db"]
    uses = {name_of(use.pod): use.memory for use in (predicted[0].victim, *predicted[0].spared)}
    node = node_pressure("memory")

    # Each holds its predicted share, less what its process needs besides. A critical pod takes the rest.
    hogs = [
        node.hog(name, priority=PODS[name][0], uses=uses[name] * 85 // 100, **sized(name)) for name in PODS
    ]
    started = dict(zip(PODS, node.start(*hogs), strict=True))
    node.run_short(until_gone=[started[name] for name in order])

    node.expect_evictions(*(started[name] for name in order))
