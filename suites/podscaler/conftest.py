import pytest

from harness.subjects.podscaler import install

from .scaler import Scaler
from .workloads import CACHE


@pytest.fixture(autouse=True)
def subject(_pod_scaler_subject):
    """Results say which pod-scaler they are about."""


@pytest.fixture(scope="package")
def scaler(pytestconfig, shared_cluster):
    """One installation for this folder, which leaves the nodes before another suite's test begins."""
    with shared_cluster("pod-scaler") as cluster:
        yield Scaler(install(pytestconfig, cluster, cache=CACHE))
