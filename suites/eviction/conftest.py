import contextlib

import pytest

from harness import SetupFailed, Unsupported

from .pressure import NodePressure
from .settings import PASS_SECONDS, SHORTAGES, has_soft_threshold, transition_period


@pytest.fixture
def node_pressure(cluster, namespace, expect, exact_requests):
    """`node_pressure("memory")` is a node to run short of memory. It is healthy again after the test.

    `best` scores each worker's kubelet, and a worker that scores nothing will not do.
    """
    with contextlib.ExitStack() as stack:

        def choose(resource, *, best=_plainest, lacking="worker"):
            cluster.require("kubelet", SHORTAGES[resource].capability)
            nodes = (
                NodePressure(cluster, namespace, expect, worker, resource) for worker in cluster.workers()
            )
            node = max(nodes, key=lambda node: best(node.kubelet), default=None)
            if node is None or not best(node.kubelet):
                raise Unsupported(f"the cluster has no {lacking}")
            namespace.allow_system_classes()
            node.kubelet.wait_until_healthy()
            stack.enter_context(node.kubelet.recording())
            stack.callback(_restore, cluster, namespace, node, node.kubelet.usage().levels[resource])
            return node

        yield choose


def _plainest(kubelet):
    return 1 if has_soft_threshold(kubelet) else 2


def _restore(cluster, namespace, node, before):
    kubelet = node.kubelet
    with cluster.step(f"let {node.name} recover"):
        namespace.delete_pods()
        _wait_until_given_back(node, before)
        slow_to_recover = transition_period(kubelet) > PASS_SECONDS and not kubelet.is_healthy()
        if slow_to_recover and not cluster.lacks("node-control"):
            node.restart_kubelet()  # a new kubelet has no transition period to sit out
        kubelet.wait_until_healthy()


def _wait_until_given_back(node, before):
    """Files outlive their pod for a moment, and the next test would size itself wrongly."""
    resource = node.resource
    enough = before.available - before.capacity // (4 if resource == "memory" else 50)
    usage = node.kubelet.usage(until=lambda usage: usage.levels[resource].available >= enough, within=90)
    if (left := usage.levels[resource].available) < enough:
        raise SetupFailed(f"{node.name} has {left} of {resource} left, and had {before.available} before")
