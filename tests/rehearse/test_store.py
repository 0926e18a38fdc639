"""What a change takes out of an object is gone from the cluster, where live pods would still feel it."""

from functools import partial
from types import SimpleNamespace

import pytest

from harness.kube.builders import manifest
from harness.rehearse.findings import Report
from harness.rehearse.simulation.store import Store

pytestmark = pytest.mark.live


@pytest.fixture
def updated(cluster, namespace):
    store = Store(SimpleNamespace(patch=partial(cluster.api.patch, style="strategic")), Report())

    def updated(kind, before, after):
        old, new = (manifest("v1", kind, "web", **fields) for fields in (before, after))
        new["metadata"]["namespace"] = namespace.name
        return namespace.create(old), store._update(old, new)

    return updated


def test_a_service_loses_its_old_selector_and_ports_and_keeps_its_address(updated):
    before = {"selector": {"app": "web"}, "ports": [{"name": "http", "port": 80, "targetPort": 8080}]}
    before["ports"].append({"name": "admin", "port": 81})
    after = {"selector": {"name": "web"}, "ports": [{"name": "http", "port": 80}]}

    old, new = updated("Service", {"spec": before}, {"spec": after})

    assert new["spec"]["selector"] == {"name": "web"}
    assert [(each["port"], each["targetPort"]) for each in new["spec"]["ports"]] == [(80, 80)]
    assert new["spec"]["clusterIP"] == old["spec"]["clusterIP"]


@pytest.mark.parametrize("after", [{"data": {"kept": "YQ=="}}, {"stringData": {"kept": "a"}}])
def test_a_secret_loses_its_old_keys(updated, after):
    _, new = updated("Secret", {"data": {"kept": "YQ==", "lost": "Yg=="}}, after)

    assert new["data"] == {"kept": "YQ=="}
