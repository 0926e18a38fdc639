"""PodDisruptionBudget objects and the controller's arithmetic."""

import pytest

from harness import behaviour, budget, deployment, event, gone, manifest, pod
from suites.api_verbs import round_trip, write_status
from suites.disruption.steps import expect_protected, expect_status, members

pytestmark = pytest.mark.conformance


@behaviour("PDB-1")
def test_budgets_support_every_verb(cluster, expect):
    round_trip(cluster, expect, budget(pod("web"), min_available=1), {"minAvailable": 2})


@behaviour("PDB-1")
def test_the_status_of_a_budget_can_be_updated_and_patched(cluster, namespace, expect):
    guard = namespace.start(budget(pod("web"), min_available=1))
    entry = {"web-0": guard["metadata"]["creationTimestamp"]}

    with expect.accepted():
        updated = write_status(cluster.api, expect, guard, guard["status"] | {"disruptedPods": entry})
        patched = namespace.patch(guard, {"status": {"disruptedPods": None}}, subresource="status")

    expect.equal("disruptedPods after the update", updated["status"].get("disruptedPods"), entry)
    expect.equal("disruptedPods after the patch", patched["status"].get("disruptedPods"), None)


@behaviour("PDB-2")
def test_budgets_are_served_only_at_v1_though_an_older_eviction_body_is_accepted(cluster, namespace, expect):
    budgets = f"namespaces/{namespace.name}/poddisruptionbudgets"
    web = namespace.create(pod("web", parked=True))

    with expect.refused(404):
        cluster.api.request("GET", f"/apis/policy/v1beta1/{budgets}")
    with expect.accepted():
        cluster.api.request("GET", f"/apis/policy/v1/{budgets}")
        path = cluster.api.resource("Pod").path(namespace.name, "web", "eviction")
        cluster.api.request("POST", path, body=manifest("policy/v1beta1", "Eviction", "web"))
    expect.eventually(gone(web))


@behaviour("PDB-3")
def test_the_controller_publishes_the_arithmetic_of_a_budget(namespace, expect):
    pods = namespace.start_all(*members(3))

    guard = namespace.create(budget(pods[0], min_available=2))

    allowed = {"type": "DisruptionAllowed", "status": "True", "reason": "SufficientPods"}
    counts = {"expectedPods": 3, "currentHealthy": 3}
    expect_status(expect, guard, **counts, desiredHealthy=2, disruptionsAllowed=1, conditions=[allowed])
    guard = namespace.patch(guard, {"spec": {"minAvailable": 3}})
    denied = {"type": "DisruptionAllowed", "status": "False", "reason": "InsufficientPods"}
    expect_status(expect, guard, **counts, desiredHealthy=3, disruptionsAllowed=0, conditions=[denied])


@behaviour("PDB-8")
def test_a_percentage_minimum_counts_pending_replicas_and_rounds_up(namespace, expect):
    web = namespace.create(deployment("web", replicas=7, parked=True))

    guard = namespace.create(budget(web, min_available="50%"))

    expect_status(expect, guard, expectedPods=7, desiredHealthy=4, currentHealthy=0, disruptionsAllowed=0)


@behaviour("PDB-9")
def test_a_percentage_maximum_rounds_up_so_half_of_three_lets_two_go(namespace, expect):
    web = namespace.start(deployment("web", replicas=3))

    guard = namespace.create(budget(web, max_unavailable="50%"))

    expect_status(expect, guard, expectedPods=3, desiredHealthy=1, disruptionsAllowed=2)
    guard = namespace.patch(guard, {"spec": {"maxUnavailable": 1}})
    expect_status(expect, guard, expectedPods=3, desiredHealthy=2, disruptionsAllowed=1)


@behaviour("PDB-10")
def test_ownerless_pods_work_only_with_an_integer_minimum(namespace, expect):
    first, _ = namespace.start_all(*members(2))

    guard = namespace.create(budget(first, max_unavailable=1))

    blocked = {"type": "DisruptionAllowed", "reason": "InsufficientPods"}
    expect_status(expect, guard, expectedPods=0, disruptionsAllowed=0, conditions=[blocked])
    expect.eventually(event(guard, "UnmanagedPods", type="Warning"))
    expect_protected(namespace, expect, first)
    guard = namespace.patch(guard, {"spec": {"maxUnavailable": None, "minAvailable": 1}})
    expect_status(expect, guard, expectedPods=2, disruptionsAllowed=1)


@behaviour("PDB-20")
def test_two_limits_or_a_percentage_over_100_are_invalid_and_no_limit_blocks_eviction(namespace, expect):
    web = namespace.start(pod("web"))

    with expect.refused(422, "cannot be both set"):
        namespace.create(budget(web, min_available=1, max_unavailable=1))
    with expect.refused(422, "must not be greater than 100%"):
        namespace.create(budget(web, min_available="101%"))
    with expect.accepted():
        namespace.start(budget(web))
    expect_protected(namespace, expect, web)
