"""Eviction by a NoExecute taint. The controller manager does this, so simulated nodes will do."""

import time

import pytest

from harness import HIGH, Inconclusive, behaviour, budget, disrupted, has, needs, pod, that, untouched
from suites.objects import name_of

from .observations import bound

pytestmark = pytest.mark.conformance

TAINT, OTHER_TAINT = "kube-harness.test/evacuate", "kube-harness.test/repair"
BY_TAINT = "DeletionByTaintManager"


def tolerating(seconds_by_taint):
    return {
        "tolerations": [
            {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds}
            for key, seconds in seconds_by_taint.items()
        ]
    }


def announced(namespace, pod, words):
    """These events may name their pod without its uid."""
    message = f"{words} Pod {namespace.name}/{name_of(pod)}"

    def seen(state):
        events = state.all("Event", namespace.name)
        return any(
            (one.get("reason"), one.get("message")) == ("TaintManagerEviction", message) for one in events
        )

    return that(f'there is an event TaintManagerEviction "{message}"', seen, pod)


@behaviour("EVI-28")
@needs("cluster-wide")
def test_a_no_execute_taint_deletes_intolerant_pods_whatever_their_budget_or_priority(
    cluster, namespace, expect
):
    namespace.allow_system_classes()
    node = cluster.node()
    guarded, critical, tolerant = namespace.start_all(
        pod("guarded", priority=HIGH, on=node),
        pod("critical", priority="system-node-critical", on=node),
        pod("tolerant", on=node, spec=tolerating({TAINT: None})),
    )
    namespace.start(budget(guarded, min_available=1))

    cluster.taint(node, TAINT, "NoExecute")

    expect.eventually(disrupted(guarded, BY_TAINT) & disrupted(critical, BY_TAINT), within=20)
    expect.eventually(announced(namespace, guarded, "Marking for deletion"))
    expect.now(untouched(tolerant))


@behaviour("EVI-29")
@needs("cluster-wide")
def test_a_pod_is_deleted_when_the_shortest_of_its_tolerations_runs_out(cluster, namespace, expect):
    node = cluster.node()
    cluster.taint(node, TAINT, "NoExecute")
    cluster.taint(node, OTHER_TAINT, "NoExecute")
    # Its deletion shows that the controller knows of both taints.
    scout = namespace.create(bound(pod("scout", spec=tolerating({TAINT: None})), node))
    arrived = expect.eventually(disrupted(scout, BY_TAINT), within=20).at

    patient = namespace.create(bound(pod("patient", spec=tolerating({TAINT: 600, OTHER_TAINT: 600})), node))
    brief = namespace.create(bound(pod("brief", spec=tolerating({TAINT: 600, OTHER_TAINT: 4})), node))

    stayed = expect.eventually(disrupted(brief, BY_TAINT), within=30).at - arrived
    assert stayed >= 4, f"brief tolerates 4s, and was deleted after {stayed:.1f}s"
    expect.now(untouched(patient))


@behaviour("EVI-29")
def test_a_pod_tolerates_a_lost_node_for_five_minutes_by_default(namespace, expect):
    plain = namespace.create(pod("plain", parked=True))

    defaults = tolerating({"node.kubernetes.io/not-ready": 300, "node.kubernetes.io/unreachable": 300})
    expect.now(has(plain, spec=defaults))


@behaviour("EVI-30")
@needs("cluster-wide")
def test_removing_the_taint_in_time_cancels_the_deletion(cluster, namespace, expect):
    recovered, abandoned = cluster.node(), cluster.node()
    spared, scout, control = namespace.start_all(
        pod("spared", on=recovered, spec=tolerating({TAINT: 6})),
        pod("scout", on=recovered),
        pod("control", on=abandoned, spec=tolerating({TAINT: 7})),
    )
    tainted_at = time.monotonic()
    cluster.taint(recovered, TAINT, "NoExecute")
    expect.eventually(disrupted(scout, BY_TAINT), within=20)
    cluster.taint(abandoned, TAINT, "NoExecute")

    cluster.untaint(recovered, TAINT)

    if time.monotonic() - tainted_at > 5:
        raise Inconclusive("the taint could not be removed before the toleration ran out")
    expect.eventually(announced(namespace, spared, "Cancelling deletion of"))
    expect.eventually(disrupted(control, BY_TAINT), within=30)
    expect.now(untouched(spared))
