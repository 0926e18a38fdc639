"""Faults of containers, workloads and zones, and choosing their targets. Each also misses once."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import HarnessError, Inconclusive, container, deployment, faults, needs, pod, quota, running
from harness.faults.schedule import mixable
from harness.faults.targets import share_of
from harness.kube.nodes import ZONE
from harness.kube.objects import condition_of, name_of, uid_of
from tests.faults.test_reach import live, slow, stage, strike  # noqa: F401

# ruff: noqa: F811


@given(st.integers(1, 200), st.integers(1, 100), st.integers())
def test_a_share_is_the_fewest_that_reach_the_percentage_and_a_seed_fixes_it(count, percent, seed):
    chosen = share_of(range(count), percent, seed)

    assert 100 * (len(set(chosen)) - 1) < count * percent <= 100 * len(set(chosen))
    assert chosen == share_of(range(count), percent, seed)


def test_these_faults_stay_out_of_the_mix_so_that_a_seed_keeps_its_schedule():
    assert (
        mixable().keys().isdisjoint(["container_kill", "workload_restart", "workload_scale", "zone_failure"])
    )


@live
def test_targets_are_chosen_by_selector_and_percentage(stage):
    cluster, namespace, _, _ = stage
    for name in "abc":
        namespace.create(pod(name, labels={"tier": "web"}, parked=True))
    namespace.create(pod("d", parked=True))

    def chosen(selector, **options):
        return "".join(map(name_of, faults.choose(cluster, selector, in_namespace=namespace, **options)))

    assert chosen("tier=web") == "abc"
    assert {chosen("tier", percent=50, seed=seed) for seed in range(12)} == {"ab", "ac", "bc"}
    assert faults.choose(cluster, "kubernetes.io/hostname", kind="Node", percent=1)[0]["kind"] == "Node"
    with pytest.raises(Inconclusive, match="no live Pod matches 'tier=db'"):
        chosen("tier=db")
    with pytest.raises(HarnessError, match="above 0"):
        chosen("tier", percent=0)
    with pytest.raises(TypeError, match="give `in_namespace`"):
        faults.choose(cluster, "tier")


@live
@needs("node-control")
def test_a_killed_container_starts_again_in_the_same_pod(stage):
    cluster, namespace, expect, affected = stage
    web = namespace.start(pod("web", spec={"containers": [container("main"), container("side")]}))

    strike(faults.container_kill, cluster, namespace.create(pod("parked", parked=True)))
    with pytest.raises(HarnessError, match="no container 'mian', only main, side"):
        strike(faults.container_kill, cluster, web, container="mian")
    strike(faults.container_kill, cluster, web, container="side")

    expect.eventually(running(web))
    main, side = cluster.api.refresh(web)["status"]["containerStatuses"]
    assert (main["restartCount"], side["restartCount"]) == (0, 1)
    assert side["lastState"]["terminated"]["exitCode"] == 137
    assert affected() == [False, True]


@live
def test_a_restart_replaces_every_pod_and_a_stuck_one_fails(stage):
    cluster, namespace, _, affected = stage
    idle, web = namespace.start_all(deployment("idle", replicas=0), deployment("web"))
    (old,) = namespace.pods(web)

    strike(faults.workload_restart, cluster, idle)
    with faults.workload_restart(cluster, web):
        (new,) = cluster.api.list("Pod", namespace.name)
    assert (uid_of(new) != uid_of(old), affected()) == (True, [False, True])

    namespace.start(quota("no-surge", {"pods": 1}))
    with pytest.raises(AssertionError, match="0 of 1 pods updated"):
        strike(faults.workload_restart, cluster, web, within=2)
    namespace.patch(web, {"spec": {"paused": True}})
    with pytest.raises(HarnessError, match="is paused"):
        strike(faults.workload_restart, cluster, web)


@live
def test_a_scaled_workload_gets_its_own_number_back(stage):
    cluster, namespace, _, affected = stage
    web = namespace.create(deployment("web", replicas=0, parked=True))
    namespace.start(quota("team", {"pods": 2}))

    strike(faults.workload_scale, cluster, web, to=0)
    with faults.workload_scale(cluster, web, to=2), faults.workload_scale(cluster, web, to=1):
        assert len(namespace.pods(web)) == 1
    assert (namespace.pods(web), cluster.api.refresh(web)["spec"]["replicas"]) == ([], 0)
    with faults.workload_scale(cluster, web, to=3):
        assert condition_of(cluster.api.refresh(web), "ReplicaFailure")["status"] == "True"

    assert affected() == [False, True, True, True]


@live
@slow
@needs("node-control")
def test_a_zone_s_nodes_fail_together_and_no_other(stage):
    cluster, namespace, _, affected = stage
    nodes = [
        cluster.patch_node(cluster.node(), {"metadata": {"labels": {ZONE: zone}}}) for zone in ("a", "a", "b")
    ]
    namespace.start(pod("resident", on=nodes[1]))

    def readiness():
        return [condition_of(cluster.api.refresh(node), "Ready")["status"] for node in nodes]

    with pytest.raises(HarnessError, match="the zones are a, b"):
        strike(faults.zone_failure, cluster, "c")
    strike(faults.zone_failure, cluster, "b")
    with faults.zone_failure(cluster, "a"):
        assert readiness() == ["Unknown", "Unknown", "True"]

    assert (readiness(), affected()) == (["True"] * 3, [False, True])
