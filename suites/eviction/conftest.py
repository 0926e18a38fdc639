import contextlib

import pytest

from harness import SetupFailed, Unsupported
from harness.capability import Capability
from harness.cluster.kubelet import Kubelet, poll, sampling
from harness.cluster.pressure import PASS_SECONDS, SHORTAGES, signs_of_pressure, wait_for_relief
from harness.cluster.teardown import empty_namespaces
from harness.kube.objects import name_of

from .settings import has_soft_threshold, transition_period
from .squeeze import Squeeze


@pytest.fixture
def squeeze(cluster, namespace, expect):
    """`squeeze("memory")` is a node to run short of memory. It is healthy again when the test has ended.

    `best` scores each worker's kubelet, and a worker that scores nothing will not do.
    """
    with contextlib.ExitStack() as stack:

        def choose(resource, *, best=_plainest, lacking="worker"):
            cluster.require(Capability.KUBELET, SHORTAGES[resource].capability)
            kubelets = [Kubelet(cluster.api, name_of(node)) for node in cluster.workers()]
            kubelet = max(filter(best, kubelets), key=best, default=None)
            if kubelet is None:
                raise Unsupported(f"the cluster has no {lacking}")
            wait_for_relief(kubelet)
            stack.enter_context(sampling(kubelet, cluster.recorder))
            node = Squeeze(cluster, namespace, expect, kubelet, resource)
            stack.callback(_restore, cluster, namespace, node, kubelet.sample().levels[resource])
            return node

        yield choose


def _plainest(kubelet):
    return 1 if has_soft_threshold(kubelet) else 2


def _restore(cluster, namespace, node, before):
    kubelet = node.kubelet
    with cluster.recorder.step(f"let {kubelet.node} recover"):
        empty_namespaces(cluster.api, [namespace.name])
        _wait_until_given_back(kubelet, node.resource, before)
        lingers = transition_period(kubelet) > PASS_SECONDS and signs_of_pressure(kubelet)
        if lingers and not cluster.running.lacks(Capability.NODE_CONTROL):
            node.restart_kubelet()  # a new kubelet has no transition period to sit out
        wait_for_relief(kubelet)


def _wait_until_given_back(kubelet, resource, before):
    """Files outlive their pod for a moment, and the next test would size itself wrongly."""
    enough = before.available - before.capacity // (4 if resource == "memory" else 50)
    left = poll(
        lambda: kubelet.sample().levels[resource].available, until=lambda left: left >= enough, within=90
    )
    if left < enough:
        raise SetupFailed(f"{kubelet.node} has {left} of {resource} left, and had {before.available} before")
