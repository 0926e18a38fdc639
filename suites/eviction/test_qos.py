"""Quality of service, and the kernel's own way of ending a pod."""

import re

import pytest

from harness import (
    HIGH,
    LOW,
    Inconclusive,
    behaviour,
    has,
    hold_memory,
    needs,
    parse_quantity,
    pause,
    pod,
    show,
    that,
    untouched,
)
from suites.rewriting import needs_exact_requests

from .observations import expect_logged

pytestmark = pytest.mark.conformance

AMOUNTS = {"cpu": "100m", "memory": "32Mi"}
OWN_SCORE = show("/proc/1/oom_score_adj")
SHAPES = [
    ("Guaranteed", {"requests": AMOUNTS, "limits": AMOUNTS}),
    ("Guaranteed", {"limits": AMOUNTS}),
    ("Burstable", {"requests": AMOUNTS}),
    ("Burstable", {"limits": {"memory": "32Mi"}}),
    ("BestEffort", {}),
    ("BestEffort", {"limits": {"ephemeral-storage": "32Mi"}}),
]


@behaviour("EVI-1")
@needs_exact_requests
def test_qos_class_follows_from_cpu_and_memory_and_not_from_priority(namespace, expect):
    for priority in (LOW, HIGH):
        for qos, resources in SHAPES:
            created = namespace.create(pod("shape", priority=priority, **resources), dry_run=True)

            expect.equal(
                f"the class of {resources} at priority {priority}", created["status"]["qosClass"], qos
            )


@behaviour("EVI-1")
@needs_exact_requests
def test_pod_level_resources_decide_the_qos_class_from_1_34(cluster, namespace, expect):
    if not cluster.follows("pod-level-field"):
        with expect.refused(400, 'unknown field "spec.resources"'):
            namespace.create(pod("whole", spec={"resources": {"limits": AMOUNTS}}), dry_run=True)
        return

    created = namespace.create(
        pod("whole", spec={"resources": {"requests": AMOUNTS, "limits": AMOUNTS}}), dry_run=True
    )

    qos = "Guaranteed" if cluster.follows("pod-level-resources") else "BestEffort"
    expect.equal("the class", created["status"]["qosClass"], qos)


@behaviour("EVI-25")
@needs("kubelet", "cluster-wide")
@needs_exact_requests
def test_oom_scores_follow_qos_and_requests_down_to_the_least_that_the_node_can_set(
    cluster, namespace, expect
):
    namespace.allow_system_classes()
    node = cluster.node()
    capacity = int(parse_quantity(node["status"]["capacity"]["memory"]))
    cases = {
        "best-effort": (1000, {}),
        "cluster-critical": (1000, {"priority": "system-cluster-critical"}),
        "tiny": (999, {"requests": {"cpu": "10m"}}),
        "eighth": (875, {"requests": {"memory": -(-capacity // 8)}}),
        "guaranteed": (-997, {"limits": AMOUNTS}),
        "node-critical": (-997, {"priority": "system-node-critical"}),
    }
    least = least_oom_score(cluster, namespace, expect, node)

    pods = namespace.start_all(
        *(pod(name, on=node, does=[OWN_SCORE], **how) for name, (_, how) in cases.items())
    )

    for one, (name, (score, _)) in zip(pods, cases.items(), strict=True):
        expect.equal(f"the score of {name}", logged_score(cluster, expect, one), max(score, least))


@behaviour("EVI-26")
@needs("kubelet")
@needs_exact_requests
def test_a_container_over_its_memory_limit_is_killed_and_restarted_in_the_same_pod(
    cluster, namespace, expect
):
    if cluster.lacks("cluster-wide"):  # `start` skips the test if other people's pods leave no room
        namespace.delete(namespace.start(pod("scout", limits={"memory": "32Mi"})))
    leaky = namespace.create(pod("leaky", limits={"memory": "32Mi"}, does=[pause(2), hold_memory("64Mi")]))

    killed = {"lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137}}}
    expect.eventually(has(leaky, status={"containerStatuses": [killed]}), within=90)
    expect.eventually(
        that("leaky has been restarted", lambda state: restarts(state.last_seen(leaky)), leaky), within=60
    )
    expect.now(untouched(leaky) & has(leaky, status={"phase": "Running", "reason": None}))


def restarts(pod):
    return pod["status"]["containerStatuses"][0]["restartCount"]


def logged_score(cluster, expect, pod):
    return int(re.search(r"^-?\d+$", expect_logged(cluster, expect, pod, "done show"), re.MULTILINE)[0])


def least_oom_score(cluster, namespace, expect, node):
    """Without CAP_SYS_RESOURCE, nothing on a node can go below the score that its init was given."""
    if not cluster.lacks("negative-oom-score"):
        return -1000
    probe = namespace.start(pod("node-init", on=node, does=[OWN_SCORE], spec={"hostPID": True}))
    least = logged_score(cluster, expect, probe)
    if least >= 875:
        raise Inconclusive(f"the node cannot set an OOM score below {least}, so all pods look alike")
    with cluster.step(f"this node cannot set a score below {least}, which stands in for -997"):
        return least
