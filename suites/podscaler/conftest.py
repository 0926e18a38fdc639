import os

import pytest

from harness.cluster import open_cluster
from harness.plugin._session import provision, reports_directory
from harness.plugin.podscaler import install_pod_scaler

from .scaler import Scaler
from .workloads import CACHE


@pytest.fixture(scope="package")
def scaler(pytestconfig, running_cluster):
    """One installation for this folder, which leaves the nodes before another suite's test begins."""
    name = "-".join(filter(None, ["pod-scaler", os.environ.get("PYTEST_XDIST_WORKER")]))
    history = reports_directory(pytestconfig) / "history" / f"{name}.jsonl"
    api, title = provision(pytestconfig).api, "The pod-scaler's installation"
    with open_cluster(running_cluster, api, history, title=title) as cluster:
        yield Scaler(install_pod_scaler(pytestconfig, cluster, cache=CACHE))
    provision(pytestconfig).namespaces += [namespace.name for namespace in cluster.namespaces]
