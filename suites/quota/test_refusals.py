"""What a quota refuses, and how a controller shows it."""

import pytest

from harness import (
    HIGH,
    LOW,
    behaviour,
    container,
    containing,
    deployment,
    event,
    has,
    manifest,
    pod,
    quota,
    replica_set,
    untouched,
)
from suites.api_verbs import all_at_once
from suites.quota.steps import asking, expect_used, replica_set_of
from suites.rewriting import needs_exact_requests

pytestmark = pytest.mark.conformance

REPLICA_FAILURE = {
    "type": "ReplicaFailure",
    "status": "True",
    "reason": "FailedCreate",
    "message": containing("exceeded quota"),
}


@behaviour("QUO-5")
@needs_exact_requests
def test_landing_exactly_on_the_ceiling_is_allowed(namespace, expect):
    compute = namespace.start(quota("compute", {"requests.cpu": 1}))

    with expect.accepted():
        namespace.create(asking("first", "500m"))
        namespace.create(asking("second", "500m"))

    expect_used(expect, compute, {"requests.cpu": "1"})


@behaviour("QUO-6")
@needs_exact_requests
def test_the_pod_that_would_pass_the_ceiling_is_refused_and_never_stored(cluster, namespace, expect):
    compute = namespace.start(quota("compute", {"requests.cpu": 1}))
    namespace.create(asking("first", "1"))

    figures = "requested: requests.cpu=500m, used: requests.cpu=1, limited: requests.cpu=1"
    with expect.refused(403, f"exceeded quota: compute, {figures}"):
        namespace.create(asking("second", "500m"))

    with expect.refused(404):
        cluster.api.get("Pod", "second", namespace.name)
    expect.now(has(compute, status={"used": {"requests.cpu": "1"}}))


@behaviour("QUO-7")
@needs_exact_requests
def test_under_a_cpu_quota_every_container_must_state_its_cpu(cluster, namespace, expect):
    namespace.start(quota("compute", {"requests.cpu": 1, "requests.ephemeral-storage": "1Gi"}))

    with expect.refused(403, "failed quota: compute: must specify requests.cpu for: main"):
        namespace.create(pod("bare", parked=True))
    with expect.refused(403, "must specify requests.cpu for: init"):
        namespace.create(asking("bare-init", spec={"initContainers": [container("init")]}))
    with expect.accepted():
        namespace.create(asking("zero-and-no-storage", "0"))
        if cluster.follows("pod-level-resources"):
            namespace.create(pod("pod-level", parked=True, spec={"resources": {"requests": {"cpu": "100m"}}}))


@behaviour("QUO-10")
def test_a_refused_pod_shows_on_its_replica_set_and_on_the_deployment(namespace, expect):
    namespace.start(quota("compute", {"pods": 2}))

    web = namespace.create(deployment("web", replicas=3, parked=True))

    short = {"replicas": 2, "conditions": [REPLICA_FAILURE]}
    expect.eventually(has(web, status=short), within=30)
    replicas = replica_set_of(namespace, web)
    expect.eventually(has(replicas, status=short))
    expect.eventually(event(replicas, "FailedCreate", "Error creating:", "exceeded quota", type="Warning"))
    expect.equal("the number of pods", len(namespace.pods(web)), 2)


@behaviour("QUO-10", "QUO-11")
def test_a_replication_controller_shows_the_refusal_until_it_is_scaled_down(namespace, expect):
    namespace.start(quota("compute", {"pods": 2}))
    spec = replica_set("web", replicas=3, parked=True)["spec"] | {"selector": None}
    web = namespace.create(manifest("v1", "ReplicationController", "web", spec=spec))
    expect.eventually(has(web, status={"replicas": 2, "conditions": [REPLICA_FAILURE]}), within=30)

    namespace.patch(web, {"spec": {"replicas": 2}})

    expect.eventually(has(web, status={"replicas": 2, "conditions": []}))


@behaviour("QUO-11")
def test_the_missing_pod_appears_once_the_quota_is_raised(namespace, expect):
    compute = namespace.start(quota("compute", {"pods": 2}))
    web = namespace.create(replica_set("web", replicas=3, parked=True))
    expect.eventually(has(web, status={"replicas": 2, "conditions": [REPLICA_FAILURE]}), within=30)

    namespace.patch(compute, {"spec": {"hard": {"pods": "3"}}})

    # Long, for the controller's back-off.
    expect.eventually(has(web, status={"replicas": 3, "conditions": []}), within=120)


@behaviour("QUO-20")
def test_all_of_a_namespaces_quotas_bind_it_alone_and_lowering_one_removes_no_pod(cluster, namespace, expect):
    loose, _ = namespace.start_all(quota("loose", {"pods": 5}), quota("tight", {"pods": 1}))
    resident = namespace.create(asking("resident"))

    with expect.refused(403, "exceeded quota: tight"):
        namespace.create(asking("second"))
    neighbour = cluster.namespace("neighbour")
    with expect.accepted():
        neighbour.create(asking("first"))
        neighbour.create(asking("second"))

    with expect.throughout(untouched(resident)):
        namespace.patch(loose, {"spec": {"hard": {"pods": "0"}}})
        expect.eventually(has(loose, status={"hard": {"pods": "0"}, "used": {"pods": "1"}}))


@behaviour("QUO-21")
def test_simultaneous_creates_cannot_overshoot(cluster, namespace, expect):
    namespace.start(quota("compute", {"pods": 3}))

    refusals = all_at_once(namespace.create, [asking(f"web-{index}") for index in range(10)])

    # Behind several API servers a loser may meet a conflict before it meets the ceiling.
    odd = [str(one) for one in refusals if one and one.status != 409 and "exceeded quota" not in one.message]
    expect.equal("the list of other refusals", odd, [])
    expect.equal("the number accepted", refusals.count(None), 3)
    expect.equal("the number stored", len(cluster.api.list("Pod", namespace.name)), 3)


@behaviour("QUO-22")
def test_priority_does_not_get_past_a_quota_and_nothing_is_preempted_to_free_it(namespace, expect):
    namespace.allow_system_classes()
    namespace.start(quota("compute", {"pods": 1}))
    batch = namespace.start(pod("batch", priority=LOW))

    with expect.refused(403, "exceeded quota: compute"):
        namespace.create(pod("urgent", priority=HIGH))
    with expect.refused(403, "exceeded quota: compute"):
        namespace.create(pod("critical", priority="system-node-critical", parked=True))

    expect.now(untouched(batch))
