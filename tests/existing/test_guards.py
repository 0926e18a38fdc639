"""A run on a shared cluster leaves it as it was."""

import signal

import pytest

from harness.kube import ApiError
from harness.kube.builders import pod

pytestmark = pytest.mark.live

RECKLESS = """
BIG = {"memory": "100Mi"}

def test_a_high_priority_waits(namespace, expect):
    expect.eventually(unschedulable(namespace.create(pod("urgent", priority=HIGH, requests=BIG))))

def test_a_small_pod_runs_under_restricted_pod_security(namespace):
    namespace.start(pod("small"))

def test_a_preempting_class(cluster, namespace):
    namespace.create(pod("urgent", priority=cluster.priority_class(HIGH), requests=BIG))

def test_a_system_class(namespace):
    namespace.create(pod("urgent", priority="system-node-critical", requests=BIG))

def test_a_template_patched_to_a_system_class(namespace):
    web = namespace.create(deployment("web", requests=BIG))
    namespace.patch(web, {"spec": {"template": {"spec": {"priorityClassName": "system-node-critical"}}}})

def test_a_critical_pod_put_straight_on_a_node(namespace):
    bound = {"nodeName": "worker-1"}
    namespace.create(pod("urgent", priority="system-node-critical", requests=BIG, parked=True, spec=bound))

def test_a_pod_that_finds_no_room(namespace):
    namespace.start(deployment("web", requests=BIG))

def test_a_global_default(cluster):
    cluster.priority_class(HIGH, default=True)

def test_a_drain(cluster):
    cluster.drain(cluster.node())

def test_a_taint(cluster):
    cluster.taint(cluster.node(), "gone", "NoExecute")

def test_slots(cluster):
    cluster.node(slots=1)

def test_evicting_a_stranger(cluster, namespace):
    namespace.evict(cluster.api.list("Pod", "bystanders")[0])

@needs("memory-pressure")
def test_pressure():
    pass
"""

KILLED = """
import os, signal

def test_is_killed(namespace):
    namespace.create(pod("orphan", priority=HIGH))
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_what_could_disturb_others_is_skipped_and_the_rest_runs(admin, run_tests, inventory):
    with pytest.raises(ApiError, match='violates PodSecurity "restricted'):
        admin.request("POST", "/api/v1/namespaces/default/pods", body=pod("lax"))
    before = inventory()

    result = run_tests(RECKLESS)

    assert inventory() == before
    assert "2 passed, 11 skipped" in result.stdout, result.stdout
    assert "pass --cluster-disposable" in result.stdout


@pytest.mark.slow
def test_a_disposable_cluster_takes_changes_and_has_them_undone(run_tests, inventory):
    before = inventory()

    result = run_tests(RECKLESS, "-k", "global_default", "--cluster-disposable")

    assert "1 passed" in result.stdout, result.stdout
    assert inventory() == before


@pytest.mark.slow
def test_cleanup_removes_what_a_killed_run_left(run_tests, harness, inventory):
    before = inventory()
    assert run_tests(KILLED).returncode == -signal.SIGKILL
    assert inventory() != before

    cleanup = harness("harness", "cleanup")

    assert cleanup.returncode == 0, cleanup.stdout
    assert inventory() == before


@pytest.mark.slow
def test_the_conformance_suite_passes_on_a_full_cluster(theirs, harness, inventory):
    before = inventory()

    result = harness(
        "harness", "run", "-m", "conformance", "-rs", f"--cluster-kubeconfig={theirs.kubeconfig}"
    )

    print(result.stdout)
    assert inventory() == before
    assert result.returncode == 0
    assert " passed" in result.stdout
