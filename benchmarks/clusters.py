"""The cluster that both sides of a row work on."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from harness import Cluster, providers
from harness.cluster import open_cluster
from harness.kube.api import Api


@contextmanager
def native_cluster() -> Iterator[providers.RunningCluster]:
    running = providers.start(providers.ClusterRequest(provider="native"))
    try:
        yield running
    finally:
        running.down()


@contextmanager
def scenario_on(running: providers.RunningCluster) -> Iterator[Cluster]:
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(Api(running.kubeconfig)) as api,
        open_cluster(running, api, Path(directory, "history.jsonl")) as cluster,
    ):
        yield cluster
