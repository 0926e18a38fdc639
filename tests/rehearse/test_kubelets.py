"""When a simulated kubelet's work counts as done."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from harness.history import Record
from harness.rehearse.simulation.turns import SimulatedKubelets
from harness.rehearse.simulation.view import View


@pytest.mark.parametrize(("finalizers", "awaited"), [([], True), (["example.com/keep"], False)])
def test_a_removed_pod_is_awaited_until_it_is_gone_unless_a_finalizer_keeps_it(finalizers, awaited):
    """The API server writes the grace period of 0 and the deletion apart, and a watch may pause between."""
    metadata = {"name": "db-0", "namespace": "shop", "uid": "1", "resourceVersion": "2"}
    metadata |= {"deletionTimestamp": "2026-01-01T00:00:00Z", "deletionGracePeriodSeconds": 0}
    pod = {"kind": "Pod", "metadata": metadata | {"finalizers": finalizers}, "spec": {"nodeName": "a"}}
    view = View((1, 34))
    SimulatedKubelets(SimpleNamespace(view=view, api=Mock(), callbacks=None))._remove(pod)

    view.apply(Record(0, "modified", "Pod", pod))
    assert bool(view.behind()) == awaited
    view.apply(Record(0, "deleted", "Pod", pod))
    assert not view.behind()


@pytest.mark.parametrize(("preemptors", "removed"), [(0, 3), (1, 2), (2, 1)])
def test_victims_go_one_at_a_time_where_several_preemptors_wait(preemptors, removed):
    view = View((1, 34))

    def add(name, metadata, spec, status):
        metadata = {"name": name, "namespace": "shop", "uid": name, "resourceVersion": "2", **metadata}
        pod = {"kind": "Pod", "metadata": metadata, "spec": {"containers": [], **spec}, "status": status}
        view.apply(Record(0, "added", "Pod", pod))

    stopping = {"deletionTimestamp": "2026-01-01T00:00:00Z", "deletionGracePeriodSeconds": 30}
    for number, node in enumerate("aab"):
        add(f"victim-{number}", stopping, {"nodeName": node}, {})
    for node in "ab"[:preemptors]:
        add(f"urgent-{node}", {}, {}, {"nominatedNodeName": node})

    assert len(SimulatedKubelets(SimpleNamespace(view=view, callbacks=None))._stopping()) == removed
