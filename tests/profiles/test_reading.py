from pathlib import Path

import pytest

from harness import bundled
from harness.errors import HarnessError
from harness.providers.profile import load_profile

SAMPLE = Path(__file__).with_name("version-1.yaml")


@pytest.fixture
def load(tmp_path):
    def load(text):
        path = tmp_path / "mine.yaml"
        path.write_text(text)
        return load_profile(path)

    return load


def test_version_1_stays_readable():
    profile = load_profile(SAMPLE)
    small, _, gpu = profile.nodes

    assert [node.name for node in profile.nodes] == ["small-1", "small-2", "gpu-1"]
    assert (small.memory, small.disk, small.pids, small.cpu) == (512 << 20, 1 << 30, 500, 500)
    assert gpu.taints == ({"key": "example.com/gpu", "effect": "NoSchedule"},)
    assert gpu.kubelet.arguments() == ["--housekeeping-interval=1s", "--v=4"]
    assert gpu.kubelet.config() == {"evictionHard": {"memory.available": "100Mi"}}
    assert profile.api_server.arguments({"watch-cache": True, "v": 1}) == [
        "--watch-cache=false",
        "--v=1",
        "--disable-admission-plugins=Priority,LimitRanger",
    ]
    assert profile.api_server.admission_configuration()["plugins"] == [
        {"name": "ResourceQuota", "configuration": {"kind": "ResourceQuotaConfiguration"}}
    ]
    assert profile.must_fail == ("PRE-1",)


def test_every_bundled_profile_loads_by_name():
    names = [path.relative_to(bundled.PROFILES).with_suffix("") for path in bundled.PROFILES.rglob("*.yaml")]

    assert len(names) > 20
    assert all(load_profile(name.as_posix()).nodes for name in names)


def test_a_child_merges_removes_and_replaces(load):
    profile = load(f"""
version: 1
extends: {SAMPLE}
nodes: {{gpu: null, small: {{count: 1}}}}
kubelet: {{config: {{evictionHard: {{$patch: replace, pid.available: "10"}}}}}}
""")

    assert [(node.name, node.memory) for node in profile.nodes] == [("small-1", 512 << 20)]
    defaults = {"evictionHard": {"imagefs.available": "15%"}, "port": 1}
    assert profile.nodes[0].kubelet.config(defaults) == {"evictionHard": {"pid.available": "10"}, "port": 1}
    assert (profile.description, profile.must_fail) == ("", ())


def test_a_parent_is_found_beside_its_child(load, tmp_path):
    (tmp_path / "base.yaml").write_text("version: 1\nnodes: {big: {memory: 2Gi}}")

    assert load("version: 1\nextends: base.yaml").nodes[0].memory == 2 << 30


def test_a_kind_configuration_is_taken_as_it_is(load):
    profile = load("kind: Cluster\napiVersion: kind.x-k8s.io/v1alpha4\nnodes: [{role: control-plane}]")

    assert profile.kind_configuration["nodes"] == [{"role": "control-plane"}]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("kublet: {}", "kublet: unknown key; did you mean kubelet?"),
        ("nodes: {worker: {mem: 1Gi}}", "nodes.worker.mem: unknown key; did you mean memory?"),
        ("nodes: {worker: {memory: 1GB}}", "nodes.worker.memory: write 128Mi or more, such as 1Gi"),
        ("nodes: {worker: {memory: 512m}}", "nodes.worker.memory: write 128Mi or more"),
        ("nodes: {worker: {count: two}}", "nodes.worker.count: write a whole number"),
        ("nodes: {worker: {count: -1}}", "nodes.worker.count: make it greater than or equal to 0"),
        ("nodes: {Worker: {}}", "nodes.Worker: use up to 20 lower-case letters"),
        ("nodes: [worker]", "nodes: write a map"),
        ("nodes: {worker: {labels: {gpu: true}}}", "nodes.worker.labels.gpu: write text"),
        ("nodes: {worker: {taints: [{key: a}]}}", "nodes.worker.taints.0.effect: add this key"),
        ("nodes: {worker: {taints: [{key: a, efect: b}]}}", "efect: unknown key; did you mean effect?"),
        ("etcd: {flags: {--debug: true}}", "etcd.flags.--debug: write the flag's name alone"),
        ("etcd: {flags: {debug: {a: b}}}", "etcd.flags.debug: write one line of text"),
        ("etcd: {config: {}}", "etcd.config: unknown key; choose from flags"),
        ("kubelet: {config: {$patch: delete}}", "kubelet.config.$patch: write `$patch: replace`"),
        ("kubelet: {config: {evictionhard: {}}}", "unknown key; did you mean evictionHard?"),
        ("kubelet: {config: {evictionHard: 1Gi}}", "kubelet.config.evictionHard: write a map"),
        ("kubelet: {config: {evictionHard: {pid.available: 400}}}", "pid.available: write text"),
        ("mustFail: [PRE-1 to PRE-3]", "mustFail.0: write one behaviour id"),
    ],
)
def test_a_mistake_names_the_line_the_key_and_the_fix(load, line, message):
    with pytest.raises(HarnessError, match=r"mine\.yaml:3: ") as refusal:
        load(f"version: 1\nextends: default\n{line}")

    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "this file holds 0"),
        ("- version: 1", "a profile is a map"),
        ("extends: default", "write `version: 1`"),
        ("version: 1.34", "--cluster-version chooses Kubernetes"),
        ("version: 2\nfuture: key", "reads version 1, not 2; upgrade it"),
        ("version: 1", "it has no nodes"),
        ("version: 1\nextends: defualt", "did you mean default?"),
        ("version: 1\nextends: mine.yaml", "break the circle"),
        ("version: 1\nnodes: {a: {count: 600}, b: {count: 600}}", "the limit is 1000"),
    ],
)
def test_a_file_that_is_no_profile_is_refused(load, text, message):
    with pytest.raises(HarnessError, match=r"mine\.yaml") as refusal:
        load(text)

    assert message in str(refusal.value)


def test_a_parents_mistake_is_blamed_on_the_parent(load, tmp_path):
    (tmp_path / "base.yaml").write_text("version: 1\nnodes: {big: {memory: lots}}")

    with pytest.raises(HarnessError, match=r"base\.yaml:2: nodes\.big\.memory"):
        load("version: 1\nextends: base.yaml\nnodes: {big: {count: 3}}")


@pytest.mark.parametrize("name", ["broken/no-premption", "", "x" * 5000, "a\0b"])
def test_an_unknown_name_is_refused(name):
    with pytest.raises(HarnessError, match="no such file, and an unknown name"):
        load_profile(name)
