"""Whom a kubelet lets in when its node is under pressure or full."""

import pytest

from harness import behaviour, containing, disrupted, has, needs, pod, running
from suites.objects import unrequested_memory
from suites.rewriting import needs_exact_requests

from .observations import admitted, bound, evicted, under_pressure
from .pressure import CRITICAL

pytestmark = [pytest.mark.conformance, needs("kubelet")]

GUARANTEED = {"cpu": "100m", "memory": "32Mi"}


@behaviour("EVI-16")
@needs("memory-pressure")
def test_memory_pressure_turns_away_only_best_effort_pods_with_no_toleration(
    node_pressure, namespace, expect
):
    node = node_pressure("memory")
    node.run_short()
    node.expect(under_pressure(node.node, "memory"))
    toleration = {"key": "node.kubernetes.io/memory-pressure", "operator": "Exists"}

    best_effort = namespace.create(bound(pod("best-effort"), node.node))
    tolerant = namespace.create(bound(pod("tolerant", spec={"tolerations": [toleration]}), node.node))
    burstable = namespace.create(bound(pod("burstable", requests={"memory": "10Mi"}), node.node))

    expect.eventually(evicted(best_effort, "The node had condition: [MemoryPressure]"))
    expect.eventually(admitted(tolerant) & admitted(burstable))


@behaviour("EVI-16")
@pytest.mark.parametrize(
    ("resource", "condition"),
    [
        pytest.param("disk", "DiskPressure", marks=needs("disk-pressure"), id="disk"),
        pytest.param("pids", "PIDPressure", marks=needs("pid-pressure"), id="pids"),
    ],
)
def test_other_pressure_turns_away_all_but_critical_pods(
    node_pressure, namespace, expect, resource, condition
):
    node = node_pressure(resource)
    node.run_short()
    node.expect(under_pressure(node.node, resource))
    tolerant = {"tolerations": [{"operator": "Exists"}]}

    guaranteed = namespace.create(bound(pod("guaranteed", limits=GUARANTEED, spec=tolerant), node.node))
    critical = namespace.create(bound(pod("critical", priority=CRITICAL), node.node))

    expect.eventually(evicted(guaranteed, f"The node had condition: [{condition}]"))
    expect.eventually(admitted(critical))


@behaviour("EVI-27")
@needs("cluster-wide")
@needs_exact_requests
def test_a_critical_pod_bound_to_a_full_node_displaces_only_pods_that_make_room(cluster, namespace, expect):
    namespace.allow_system_classes()
    node = cluster.node()
    over_half = {"memory": unrequested_memory(cluster, node) * 6 // 10}
    large, idle = namespace.start_all(bound(pod("large", requests=over_half), node), bound(pod("idle"), node))

    critical = namespace.create(bound(pod("critical", priority=CRITICAL, requests=over_half), node))

    cause = {"reason": "Preempting", "message": containing("Preempted in order to admit critical pod")}
    expect.eventually(has(large, status=cause) & disrupted(large, "TerminationByKubelet"))
    expect.eventually(running(critical))
    expect.now(running(idle))
