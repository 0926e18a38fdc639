"""What a raised request runs into."""

import pytest

from harness import (
    HIGH,
    behaviour,
    event,
    limit_range,
    needs,
    pod,
    preempts,
    quota,
    replica_set,
    scheduled,
)
from harness.subjects.podscaler import STRICTLY_SCALED
from suites.objects import unrequested_memory

from .workloads import HUNGRY_MEMORY, OPT_OUT, PROW_JOB, step

pytestmark = [pytest.mark.conformance, needs("kubelet", "cluster-wide")]

UNSCALED = {OPT_OUT: "false"}


@pytest.fixture
def namespace(scaler, cluster):
    scaler.run_with()
    return cluster.namespace("raised", labels=STRICTLY_SCALED)


@behaviour("PS-33", "PS-13")
def test_a_request_raised_past_a_quota_keeps_a_workload_from_making_pods(namespace, expect):
    namespace.start(quota("team", {"requests.memory": "2Gi"}))

    jobs = namespace.create(replica_set("jobs", labels=PROW_JOB, requests={"memory": "1Gi"}, parked=True))

    expect.eventually(event(jobs, "FailedCreate", "exceeded quota: team", f"requests.memory={HUNGRY_MEMORY}"))
    expect.equal("its pods", namespace.pods(jobs), [])


@behaviour("PS-33")
def test_a_limit_raised_past_the_maximum_of_a_limit_range_is_refused(namespace, expect):
    namespace.start(limit_range("small", maximum={"memory": "2Gi"}))
    size = {"requests": {"memory": "1Gi"}, "limits": {"memory": "1Gi"}}

    with expect.accepted():
        namespace.create(step("hungry", annotations=UNSCALED, **size), dry_run=True)
    with expect.refused(403, "maximum memory usage per Container is 2Gi"):
        namespace.create(step("hungry", **size), dry_run=True)


@behaviour("PS-33")
def test_a_request_raised_past_the_room_on_a_node_preempts(cluster, namespace, expect):
    node = cluster.node()
    # Below the webhook's own pods, which would otherwise be the victims.
    filler = pod(
        "filler", priority=-10, requests={"memory": unrequested_memory(cluster, node) - 110 * 2**20}, on=node
    )
    filler["metadata"]["annotations"] = UNSCALED
    filler = namespace.start(filler)
    fits = {"requests": {"memory": "50Mi"}, "priority": HIGH, "on": node}
    expect.eventually(scheduled(namespace.create(step("unknown", **fits))))

    raised = namespace.create(step("modest", **fits))

    expect.eventually(preempts(raised, filler))
