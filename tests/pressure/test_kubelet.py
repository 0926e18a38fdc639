import copy
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.cluster.kubelet import Kubelet, Level, sampling, threshold_amount, usage_of
from harness.cluster.pressure import action_to_cross, signs_of_pressure, wait_for_relief
from harness.errors import Inconclusive, SetupFailed, Unsupported
from harness.kube import Unreachable
from harness.kube.stress import hold_memory, spawn_processes

MI = 1 << 20
CONFIG = {
    "evictionHard": {"memory.available": "250Mi", "nodefs.available": "10%", "pid.available": "400"},
    "evictionSoft": {"memory.available": "300Mi"},
    "enforceNodeAllocatable": ["pods"],
}
SUMMARY = {
    "node": {
        "nodeName": "worker-1",
        "memory": {"time": "2026-01-01T00:00:01Z", "availableBytes": 824 * MI, "workingSetBytes": 200 * MI},
        "fs": {"time": "2026-01-01T00:00:01Z", "availableBytes": 1500 * MI, "capacityBytes": 2000 * MI},
        "rlimit": {"time": "2026-01-01T00:00:00Z", "maxpid": 1500, "curproc": 100},
        "systemContainers": [{"name": "pods", "memory": {"workingSetBytes": 120 * MI}}],
    },
    "pods": [
        {
            "podRef": {"uid": "u1", "name": "web"},
            "memory": {"workingSetBytes": 120 * MI},
            "ephemeral-storage": {"usedBytes": 0, "inodesUsed": 9},
        }
    ],
}


class CannedApi:
    def __init__(self, *, config=CONFIG, allocatable="774Mi"):
        self.config, self.summary = config, copy.deepcopy(SUMMARY)
        healthy = {
            "Ready": "True",
            "MemoryPressure": "False",
            "DiskPressure": "False",
            "PIDPressure": "False",
        }
        conditions = [{"type": kind, "status": status} for kind, status in healthy.items()]
        self.node = {"spec": {}, "status": {"allocatable": {"memory": allocatable}, "conditions": conditions}}
        self.failures = 0

    def get(self, kind, name):
        return self.node

    def request(self, method, path, timeout):
        if self.failures:
            self.failures -= 1
            raise Unreachable("no answer")
        return {"kubeletconfig": self.config} if path.endswith("configz") else self.summary


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setenv("KUBE_HARNESS_TIME_SCALE", "0.000001")


def test_a_usage_note_keeps_its_shape():
    def level(available, capacity, threshold, soft=None):
        return {"available": available, "capacity": capacity, "threshold": threshold, "soft": soft}

    assert usage_of(SUMMARY, CONFIG, 500 * MI).note() == {
        "node": "worker-1",
        "memory": level(824 * MI, 1024 * MI, 250 * MI, 300 * MI),
        "allocatableMemory": level(630 * MI, 750 * MI, 250 * MI),
        "disk": level(1500 * MI, 2000 * MI, 200 * MI),
        "pids": level(1400, 1500, 400),
        "pods": {"u1": {"name": "web", "memory": 120 * MI, "disk": 0, "inodes": 9}},
    }


def test_allocatable_memory_has_no_threshold_unless_it_is_enforced():
    usage = usage_of(SUMMARY, CONFIG | {"enforceNodeAllocatable": ["none"]}, 500 * MI)
    assert usage.levels["allocatableMemory"] == Level(630 * MI, 750 * MI, None)


def test_a_kubelet_that_has_measured_nothing_yet_gives_no_levels():
    assert usage_of({"node": {"nodeName": "new"}, "pods": None}, CONFIG, MI).note() == {
        "node": "new",
        "pods": {},
    }


@pytest.mark.parametrize("setting", [None, "0%", "100%", "0"])
def test_some_settings_switch_a_signal_off(setting):
    assert threshold_amount(setting, 1000) is None


@given(st.integers(1, 999), st.integers(1000, 1 << 60))
def test_a_percentage_is_of_the_capacity(tenths, capacity):
    assert threshold_amount(f"{tenths / 10}%", capacity) == capacity * tenths // 1000


@pytest.mark.parametrize(("allocatable", "headroom"), [("774Mi", 574), ("500Mi", 380)])
def test_the_nearer_memory_threshold_is_the_one_crossed(allocatable, headroom):
    kubelet = Kubelet(CannedApi(allocatable=allocatable), "worker-1")
    assert action_to_cross(kubelet, "memory", by=10 * MI) == hold_memory((headroom + 10) * MI)


def test_a_threshold_is_crossed_by_a_quarter_of_itself():
    assert action_to_cross(Kubelet(CannedApi(), "worker-1"), "pids") == spawn_processes(1100)


def test_a_resource_with_no_threshold_is_not_filled():
    with pytest.raises(Unsupported, match="no hard eviction threshold for pids"):
        action_to_cross(Kubelet(CannedApi(config={}), "worker-1"), "pids")


def test_a_large_node_is_not_filled():
    api = CannedApi()
    api.summary["node"]["rlimit"]["maxpid"] = 4_194_304
    with pytest.raises(Unsupported, match="too large to run short of pids safely"):
        action_to_cross(Kubelet(api, "worker-1"), "pids")


def test_nothing_is_sized_from_stale_figures(no_waiting):
    api = CannedApi()
    api.summary["node"]["rlimit"]["time"] = "2026-01-01T00:01:00Z"
    with pytest.raises(Inconclusive, match="has not measured its node"):
        action_to_cross(Kubelet(api, "worker-1"), "memory")


def test_a_node_that_does_not_recover_says_what_remains(no_waiting):
    api = CannedApi()
    assert signs_of_pressure(Kubelet(api, "worker-1")) == []
    api.summary["node"]["rlimit"]["curproc"] = 1200
    api.node["status"]["conditions"][1]["status"] = "True"
    api.node["spec"]["taints"] = [{"key": "node.kubernetes.io/disk-pressure"}]
    with pytest.raises(SetupFailed, match=r"pids is at 300.*disk-pressure; MemoryPressure is True"):
        wait_for_relief(Kubelet(api, "worker-1"))


def test_sampling_outlasts_a_kubelet_that_does_not_answer(monkeypatch):
    class Notebook:
        written = threading.Event()

        def note(self, topic, body):
            self.last = topic, body["node"]
            self.written.set()

    monkeypatch.setattr("harness.cluster.kubelet._SAMPLE_SECONDS", 0.001)
    api, notebook = CannedApi(), Notebook()
    api.failures = 3
    with sampling(Kubelet(api, "worker-1"), notebook):
        assert notebook.written.wait(20)
    assert notebook.last == ("usage", "worker-1")
