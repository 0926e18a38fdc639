import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.clock import scaled
from harness.kube.objects import name_of
from harness.model.memory_growth import evictions, memory_limit
from harness.providers import native

CRITICAL = 2_000_000_000


def container(request=0, limit=0, **more):
    sides = {"requests": request, "limits": limit}
    return {"resources": {side: {"memory": str(n)} for side, n in sides.items() if n}, **more}


def pod(name, priority, request=0, limit=0):
    return {
        "metadata": {"name": name},
        "spec": {"priority": priority, "containers": [container(request, limit)]},
    }


@pytest.mark.parametrize(
    ("pods", "victims"),
    [
        ([pod("db", 9, 10, 100), pod("batch", 1, 30, 30)], ["db"]),
        ([pod("db", 9, 10, 70), pod("batch", 1, 30, 30)], []),
        ([pod("db", 9, 10, 80), pod("batch", 1, 10, 80)], ["batch"]),
        ([pod("db", 9, 10), pod("batch", 1, 10, 80)], ["batch", "db"]),
        ([pod("small", 1, 10, 40), pod("large", 1, 10, 90)], ["large"]),
        ([pod("agent", CRITICAL, 10, 90), pod("db", 9, 30, 30)], ["db"]),
        ([pod("proxy", CRITICAL), pod("db", 9, 30, 60)], []),
    ],
)
def test_who_is_evicted_from_a_node_of_100(pods, victims):
    assert [name_of(each.victim.pod) for each in evictions(pods, 100)] == victims


def test_one_running_container_without_a_limit_leaves_the_pod_without_one():
    spec = {"containers": [container(1, 5)], "initContainers": [container()]}
    assert memory_limit(spec) == 5
    assert memory_limit(spec | {"containers": [container(1, 5), container()]}) is None
    spec["initContainers"] = [container(restartPolicy="Always")]
    assert memory_limit(spec) is None
    assert memory_limit(spec | {"resources": {"limits": {"memory": "9"}}}) == 9


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 20), st.integers(0, 90)), max_size=5))
def test_evictions_go_on_exactly_while_the_node_is_over(sizes):
    pods = [pod(str(n), priority, low, low + span) for n, (priority, low, span) in enumerate(sizes)]
    for victim, spared in evictions(list(pods), 100):
        assert victim.memory + sum(use.memory for use in spared) > 100
        assert all(use.memory <= memory_limit(use.pod["spec"]) for use in (victim, *spared))
        assert sizes[int(name_of(victim.pod))][2], "a pod that cannot pass its request was evicted"
        pods.remove(victim.pod)
    assert sum(memory_limit(each["spec"]) for each in pods) <= 100


@pytest.mark.live
@pytest.mark.slow
def test_the_prediction_agrees_with_a_real_kubelet(tmp_path):
    if obstacle := native.obstacle():
        pytest.skip(obstacle)
    case = Path(__file__).with_name("on_a_real_kubelet.py")
    options = ["--cluster-provider=native", "--cluster-strict", f"--cluster-reports={tmp_path}"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", case, *options], capture_output=True, text=True, timeout=scaled(600)
    )
    assert run.returncode == 0, run.stdout
    assert "1 passed" in run.stdout
