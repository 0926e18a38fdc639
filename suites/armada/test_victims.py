"""What becomes of a job that is stopped, by Armada or by somebody else."""

import re

import pytest

from harness import (
    behaviour,
    faults,
    fill_disk,
    gone,
    has,
    ignore_sigterm,
    needs,
    pod,
    preempted,
    trap_sigterm,
    work,
)
from harness.subjects.armada import PREEMPTIBLE, URGENT, ended, job, reach
from suites.rewriting import needs_exact_requests

pytestmark = pytest.mark.conformance

HOST_TMP = {"volumes": [{"name": "host", "hostPath": {"path": "/tmp"}}], "securityContext": {"runAsUser": 0}}
MOUNT = {"volumeMounts": [{"name": "host", "mountPath": "/mnt"}]}
AFTER_NODE_LOSS = (
    "failing to reschedule - possibly node resource changed",  # the documented reason
    "Pod was unexpectedly deleted",  # and the executor's
    "pod stuck in terminating phase",
    "Pod is unexpectedly missing in Kubernetes",
)


@pytest.fixture
def storage(armada, cluster, namespace, expect):
    """A node with one slot, and the path of a file on it that outlives pods."""
    node, path = armada.node(slots=1), f"/mnt/{cluster.unique('checkpoint')}"
    yield node, path
    sweeper = pod("sweeper", on=node.node, spec=HOST_TMP | {"restartPolicy": "Never"})
    sweeper["spec"]["containers"][0] |= MOUNT | {"command": ["rm", "-f", path]}
    expect.eventually(has(namespace.create(sweeper), status={"phase": "Succeeded"}))


@behaviour("AR-39", "AR-35", "AR-27")
@needs("kubelet")
def test_a_victim_has_time_to_save_a_checkpoint_from_which_a_new_job_resumes(
    armada, storage, cluster, expect
):
    def training(name, seconds):
        does = [work(seconds, checkpoint=checkpoint), trap_sigterm(delay=3, exit_code=0)]  # slow to save
        return job(name, PREEMPTIBLE, on=node, does=does, grace=60, spec=HOST_TMP, container=MOUNT)

    def has_begun():
        assert "started" in cluster.api.logs(victim_pod)

    queue, (node, checkpoint) = armada.queue(), storage
    (victim,) = queue.start(training("victim", 3600))
    victim_pod = armada.pod_of(victim)
    expect.retrying("the victim has begun to work", has_begun, within=60)

    (urgent,) = queue.submit(job("urgent", URGENT, on=node, parked=True))
    last_seen = expect.eventually(reach("failed", victim) & gone(victim_pod), within=120).last_seen(
        victim_pod
    )
    queue.cancel(urgent)
    (resumed,) = queue.submit(training("resumed", 1))
    expect.eventually(reach("succeeded", resumed))

    end = last_seen["status"]["containerStatuses"][0]["state"].get("terminated", {})
    expect.equal("the victim's exit code", end.get("exitCode"), 0)
    expect.equal("its whole life", victim.decisions, ["submitted", "queued", "leased", "preempted", "failed"])
    assert re.search(r"resumed from \d+", cluster.api.logs(armada.pod_of(resumed)))


@behaviour("AR-41", "AR-42")
@needs("kubelet")
@needs_exact_requests
def test_an_eviction_by_the_kubelet_is_a_failure_and_not_a_preemption(armada, expect):
    limits = {"ephemeral-storage": "1Mi"}
    (hog,) = armada.queue().submit(job("hog", PREEMPTIBLE, requests=limits, does=[fill_disk("8Mi")]))

    expect.eventually(ended(hog), within=180)  # a stock kubelet measures disks once a minute

    expect.equal("its events", hog.decisions, ["submitted", "queued", "leased", "failed"])
    failure = hog.event("failed")
    causes = failure.DESCRIPTOR.fields_by_name["cause"].enum_type.values_by_number
    expect.equal("the cause", causes[failure.cause].name, "Evicted")


@behaviour("AR-41")
def test_displacement_by_a_kubernetes_pod_is_a_failure_and_not_a_preemption(armada, namespace, expect):
    node = armada.node(slots=1)
    (batch,) = armada.queue().start(job("batch", PREEMPTIBLE, on=node, does=[ignore_sigterm()]))
    batch_pod = armada.pod_of(batch)

    above = batch_pod["spec"]["priority"] + 1
    intruder = namespace.create(
        pod("intruder", priority=above, on=node.node, requests={"memory": node.unclaimed})
    )

    expect.eventually(preempted(batch_pod, by=intruder))
    expect.eventually(ended(batch))
    expect.equal("its events", batch.decisions, ["submitted", "queued", "leased", "failed"])
    assert "Preempted by" not in batch.event("failed").reason


@behaviour("AR-43", "AR-44")
def test_a_job_whose_node_is_lost_fails_and_is_not_run_again(armada, cluster, expect):
    """A job whose node is lost fails, and is not run again.

    Only the provider can cut a node's power. Elsewhere a taint takes the node away, and then the pod may be
    seen to die before it is seen to go.
    """
    node = armada.node(slots=1)
    (batch,) = armada.queue().start(job("batch", PREEMPTIBLE, on=node, does=[ignore_sigterm()]))
    batch_pod = armada.pod_of(batch)
    by_taint = cluster.lacks("node-control")
    reasons = (*AFTER_NODE_LOSS, "failed with exit code") if by_taint else AFTER_NODE_LOSS

    with (faults.taint if by_taint else faults.node_loss)(cluster, node.node):
        if not by_taint:
            cluster.api.delete(batch_pod, grace=0, missing_ok=True)  # as the pod collector would, much later
        expect.eventually(reach("failed", batch))

    armada.settle()
    expect.equal("the count of its leases", batch.kinds.count("leased"), 1)
    # No other node would take it, so a second try could end before it had a lease.
    expect.equal("the count of its returns to the queue", batch.kinds.count("lease_returned"), 0)
    reason = batch.event("failed").reason
    assert any(words in reason for words in reasons), f"its reason is {reason!r}"
