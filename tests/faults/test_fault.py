"""The frame around every fault, and abort conditions, with no cluster."""

from collections import Counter
from contextlib import nullcontext
from unittest.mock import Mock

import pytest

from harness import faults
from harness.cluster import Cluster
from harness.errors import HarnessError, Inconclusive, Unsupported
from harness.expect.objects import that
from harness.faults.abort import Aborted
from harness.faults.fault import confirm, injected
from harness.history import Recorder
from harness.undo import Start

NODE = {"kind": "Node", "metadata": {"name": "worker-1", "uid": "1"}}
SCHEDULER = [Start("component", "kube-scheduler")]


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBE_HARNESS_STATE", str(tmp_path / "state"))
    running = Mock(provider="native", kubeconfig=tmp_path, context=None, **{"lacks.return_value": None})
    running.name = "test"
    api = Mock(writes=Counter(), server="here")
    with Recorder(api, tmp_path / "history.jsonl", kinds=()) as recorder:
        yield Cluster(running, api, recorder)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setenv("KUBE_HARNESS_TIME_SCALE", "0.001")


def phases(cluster):
    return [record.body["phase"] for record in cluster.recorder.history() if record.kind == "fault"]


def second(cluster, requests, failures):
    cluster.recorder.note("load", {"name": "web", "requests": requests, "failures": failures})


def test_a_cluster_without_the_means_refuses_the_fault(cluster):
    cluster.running.lacks.return_value = "its nodes are not ours"
    with (
        pytest.raises(Unsupported, match="node-control: its nodes are not ours"),
        faults.node_loss(cluster, NODE),
    ):
        pytest.fail("the block ran")
    cluster.running.set_node.assert_not_called()


def test_a_fault_whose_undo_cannot_be_saved_never_strikes(cluster, tmp_path):
    (tmp_path / "state").touch()
    with pytest.raises(HarnessError, match="could not be saved"), faults.node_loss(cluster, NODE):
        pytest.fail("the block ran")
    cluster.running.set_node.assert_not_called()
    assert phases(cluster) == []


@pytest.mark.parametrize("effect", [lambda: "all is well", that("it is down", lambda state: False)])
def test_a_fault_without_effect_is_inconclusive_and_undone(cluster, impatient, effect):
    with (
        pytest.raises(Inconclusive, match="did not take effect"),
        injected(cluster, "x", "y", undo=SCHEDULER),
    ):
        confirm(cluster, effect)
    cluster.running.set_component.assert_called_once()
    assert phases(cluster) == ["start", "end"]


def test_a_cluster_that_does_not_heal_fails(cluster, impatient):
    with (
        pytest.raises(AssertionError, match="still ill"),
        injected(cluster, "x", "y", healed=lambda: "still ill"),
    ):
        pass


def test_the_block_s_own_failure_comes_before_a_failure_to_heal(cluster, impatient):
    with pytest.raises(ZeroDivisionError), injected(cluster, "x", "y", healed=lambda: "still ill"):
        raise ZeroDivisionError


def test_an_undo_that_fails_does_not_hide_the_block_s_failure(cluster):
    cluster.running.set_component.side_effect = HarnessError("no engine")
    with pytest.raises(AssertionError, match="no engine"), injected(cluster, "x", "y", undo=SCHEDULER):
        raise AssertionError("a broken promise")


def test_an_error_rate_aborts_a_wait_and_undoes_the_fault(cluster):
    with (
        pytest.raises(Aborted, match="25 of the last 40 requests of web failed"),
        faults.abort_when(cluster, error_rate=0.5),
        injected(cluster, "x", "y", undo=SCHEDULER),
    ):
        second(cluster, 20, 5)
        second(cluster, 20, 20)
        faults.hold(cluster, 30)
        pytest.fail("the wait ran its course")
    cluster.running.set_component.assert_called_once()
    faults.hold(cluster, 0.01)  # later waits are free again


@pytest.mark.parametrize(
    ("seconds", "aborts"),
    [([(20, 10)], False), ([(20, 11)], True), ([(2, 2)], False), ([(20, 0)] * 50 + [(20, 20)] * 3, True)],
)
def test_the_rate_is_over_five_seconds_and_at_least_ten_requests(cluster, seconds, aborts):
    with pytest.raises(Aborted) if aborts else nullcontext(), faults.abort_when(cluster, error_rate=0.5):
        for figures in seconds:
            second(cluster, *figures)


def test_any_condition_can_abort(cluster):
    with (
        pytest.raises(Aborted, match="it is late"),
        faults.abort_when(cluster, that("it is late", lambda _: True)),
    ):
        faults.hold(cluster, 30)
