from collections import Counter
from itertools import count
from types import SimpleNamespace

import pytest

from harness import Expect
from harness.history import Recorder
from harness.kube.objects import merged


class Script:
    """Plays a history into a recorder that watches nothing."""

    def __init__(self, recorder):
        self.recorder = recorder
        self._revisions = count(1)

    def pod(self, name, **fields):
        metadata = {"name": name, "namespace": "shop", "uid": f"uid-{name}", "labels": {"app": "web"}}
        return self.change({"kind": "Pod", "metadata": metadata, "spec": {}}, type="added", **fields)

    def change(self, obj, type="modified", **fields):
        obj = merged(merged(obj, fields), {"metadata": {"resourceVersion": str(next(self._revisions))}})
        self._deliver(type, obj["kind"], obj)
        return obj

    def gap(self):
        self._deliver("gap", "Pod", {"since": 0, "reason": "the watch expired"})

    def _deliver(self, *change):
        with self.recorder._lock:
            self.recorder._deliver([change])


@pytest.fixture
def script(tmp_path):
    with Recorder(SimpleNamespace(writes=Counter()), tmp_path / "history.jsonl", kinds=()) as recorder:
        yield Script(recorder)


@pytest.fixture
def expect(script):
    return Expect(script.recorder)
