"""The recorder against a real API server."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from harness import Expect, HarnessError, Inconclusive, gone, hooks, manifest, that
from harness.history import Recorder, open_history
from harness.kube import Api, Unreachable
from harness.polling import wait_until
from harness.providers import start
from harness.providers.base import ClusterRequest

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def running():
    cluster = start(ClusterRequest(provider="sim"))
    yield cluster
    cluster.down()


@pytest.fixture
def api(running):
    return Api(running.kubeconfig)


@pytest.fixture
def recorder(api, tmp_path):
    with Recorder(api, tmp_path / "history.jsonl", kinds=["PriorityClass"]) as recorder:
        yield recorder


def make_class(api, name):
    return api.create(manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=1))


def changes(recorder):
    recorder.close()
    records = [record for record in open_history(recorder.path) if record.type not in ("listed", "note")]
    return [(record.type, record.body.get("metadata", {}).get("name")) for record in records]


def test_a_dropped_watch_resumes_with_nothing_missed_or_repeated(api, recorder):
    (watcher,) = recorder._watchers
    make_class(api, "before")
    recorder.catch_up()

    with recorder._lock:  # holds the watcher back while the changes are made
        watcher._stream.close()
        brief = make_class(api, "brief")
        api.delete(brief)
    Expect(recorder).eventually(gone(brief))

    assert changes(recorder) == [("added", "before"), ("added", "brief"), ("deleted", "brief")]


def test_an_expired_watch_is_a_gap_that_makes_throughout_inconclusive(api, running, recorder, monkeypatch):
    doomed = make_class(api, "doomed")
    throughout = Expect(recorder).throughout(that("all is well", lambda _: True))

    with pytest.raises(Inconclusive, match="the watch expired"), throughout, monkeypatch.context() as cut_off:
        cut_off.setattr(api, "watch", Mock(side_effect=Unreachable("cut off")))
        recorder._watchers[0]._stream.close()
        api.delete(doomed)
        # A restarted API server has forgotten the change that the watch missed.
        running.set_component("kube-apiserver", running=False)
        running.set_component("kube-apiserver", running=True)

    assert changes(recorder) == [("added", "doomed"), ("gap", None), ("deleted", "doomed")]


def test_a_bare_request_counts_as_a_write_of_ones_own(api, recorder, monkeypatch):
    (watcher,) = recorder._watchers
    caught_up = Mock(wraps=recorder._catch_up_with)
    monkeypatch.setattr(recorder, "_catch_up_with", caught_up)
    path = watcher.resource.path(None)
    api.request("GET", path)
    recorder.state()
    assert not caught_up.called

    api.request("POST", path, body=manifest("scheduling.k8s.io/v1", "PriorityClass", "bare", value=1))

    assert recorder.state().named("PriorityClass", "bare")
    assert caught_up.called


def test_a_kind_that_is_not_watched_does_not_look_empty(recorder):
    with pytest.raises(HarnessError, match="Job objects are not recorded"):
        Expect(recorder).now(that("there is no Job", lambda state: not state.all("Job")))


def test_secrets_cannot_be_recorded(recorder):
    with pytest.raises(ValueError, match="never recorded"):
        recorder.include("Secret")


def test_a_burst_is_recorded_whole_and_in_order(api, recorder):
    names = [f"burst-{number}" for number in range(150)]
    with recorder._lock:  # so that the events pile up, and are read in batches
        for name in names:
            make_class(api, name)

    assert changes(recorder) == [("added", name) for name in names]


def test_a_kind_defined_after_the_start_is_recorded_with_no_prompting(api, tmp_path, monkeypatch):
    plugin = SimpleNamespace(kube_harness_kinds=lambda: [("example.com/v1", "Gadget")])
    monkeypatch.setattr(hooks, "from_pytest", lambda: [("acme", plugin)])
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    names = {"kind": "Gadget", "plural": "gadgets"}
    spec = {"group": "example.com", "scope": "Cluster", "names": names, "versions": [version]}
    kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"

    with Recorder(api, tmp_path / "history.jsonl", kinds=[]) as recorder:
        definition = api.create(manifest(*kind, "gadgets.example.com", spec=spec))
        wait_until(lambda: recorder._watchers, "the watch to begin")
        api.create(manifest("example.com/v1", "Gadget", "one"))
        api.delete(definition)
        wait_until(lambda: not api.list(kind[1]), "the definition to go")

        assert changes(recorder) == [("added", "one"), ("deleted", "one")]
