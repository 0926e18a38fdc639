"""Draining a node of six replicas under `maxUnavailable: 1`, beside `kubectl drain` and chaostoolkit."""

import json
import statistics
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.clusters import native_cluster, scenario_on
from benchmarks.measuring import PEER_PYTHON, ROOT, Row, in_turns, output_of, timed
from harness import Cluster, Expect, budget, deployment, running
from harness.kube.objects import Json, name_of
from harness.kube.pods import node_of
from harness.providers import RunningCluster
from harness.tools import kubernetes_prefix

ROUNDS = 3
REPLICAS = 6
# chaostoolkit-kubernetes cannot drain a pod that has no volume.
WITH_A_VOLUME = {"volumes": [{"name": "none", "projected": {"sources": []}}]}


@contextmanager
def full_node(on: RunningCluster) -> Iterator[tuple[Cluster, Json]]:
    """All the replicas on one node, with room for them on another. The block must move them."""
    with scenario_on(on) as cluster:
        node, spare = cluster.node(), cluster.node()
        namespace = cluster.namespace()
        cluster.cordon(spare)
        web = namespace.start(deployment("web", replicas=REPLICAS, on=[node, spare], spec=WITH_A_VOLUME))
        namespace.start(budget(web, max_unavailable=1))
        cluster.uncordon(spare)
        assert {node_of(pod) for pod in namespace.pods(web)} == {name_of(node)}
        yield cluster, node
        assert not cluster.api.list("Pod", fields=f"spec.nodeName={name_of(node)}")
        Expect(cluster.recorder).eventually(running(web))
        cluster.uncordon(node)


def ours(on: RunningCluster) -> float:
    with full_node(on) as (cluster, node):
        return timed(cluster.drain, node)


def kubectl(on: RunningCluster) -> float:
    command = (kubernetes_prefix() / "bin/kubectl", f"--kubeconfig={on.kubeconfig}")
    with full_node(on) as (_, node):
        return timed(output_of, *command, f"--cache-dir={on.kubeconfig.parent}", "drain", name_of(node))


def chaostoolkit(on: RunningCluster) -> Row:
    command = (PEER_PYTHON, ROOT / "benchmarks/peers/chaostoolkit_drain.py")
    environment = {"KUBECONFIG": str(on.kubeconfig), "HTTP_PROXY": "", "HTTPS_PROXY": ""}
    with full_node(on) as (_, node):
        return json.loads(output_of(*command, name_of(node), environment=environment))


def measure() -> Row:
    others: list[Row] = []
    with native_cluster() as on:

        def peers() -> float:
            others.append(chaostoolkit(on))
            return kubectl(on)

        row = in_turns(ROUNDS, lambda: ours(on), peers)
    seconds = statistics.median(other["seconds"] for other in others)
    return row | {"chaostoolkit": {"ratio": round(row["ours"] / seconds, 4), "peer": seconds, "each": others}}
