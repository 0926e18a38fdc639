import os
from contextlib import closing
from dataclasses import replace

import pytest

from harness import providers
from harness.kube import Api
from harness.providers import sim
from harness.providers.profile import Component, load_profile


@pytest.fixture(scope="package")
def api():
    """A real control plane. KUBERNETES_VERSION chooses its version."""
    if obstacle := sim.obstacle():
        pytest.skip(f"the sim provider cannot run here: {obstacle}")
    unthrottled = Component(patch={"flags": {"kube-api-qps": 1000, "kube-api-burst": 1000}})
    profile = replace(load_profile(), controller_manager=unthrottled)
    version = os.environ.get("KUBERNETES_VERSION")
    cluster = providers.start(providers.ClusterRequest(provider="sim", profile=profile, version=version))
    try:
        with closing(Api(cluster.kubeconfig)) as api:
            yield api
    finally:
        cluster.down()
