"""What the Eviction API grants and refuses."""

import pytest

from harness import (
    behaviour,
    budget,
    deployment,
    exit_after,
    faults,
    gone,
    has,
    needs,
    pod,
    ready_after,
    ready_pods,
    running,
    untouched,
)
from suites.api_verbs import all_at_once
from suites.disruption.steps import (
    OVER_BUDGET,
    expect_evicted,
    expect_protected,
    expect_status,
    members,
    start_unready,
)
from suites.termination import GRACE, slow_to_terminate

pytestmark = pytest.mark.conformance


@behaviour("PDB-4")
def test_a_pod_under_no_budget_is_evicted_gracefully_and_told_why(namespace, expect):
    web = namespace.start(pod("web", **slow_to_terminate()))

    expect_evicted(namespace, expect, web)

    expect.now(has(web, metadata={"deletionGracePeriodSeconds": GRACE}))


@behaviour("PDB-5")
def test_an_eviction_passes_when_enough_healthy_pods_remain(namespace, expect):
    first, *others = namespace.start_all(*members(3))
    guard = namespace.create(budget(first, min_available=2))
    expect_status(expect, guard, disruptionsAllowed=1)

    expect_evicted(namespace, expect, first)

    expect_status(expect, guard, currentHealthy=2, disruptionsAllowed=0)
    expect.now(untouched(*others))


@behaviour("PDB-6")
def test_an_eviction_that_would_break_the_budget_is_refused_and_the_pod_is_unharmed(namespace, expect):
    first, _ = namespace.start_all(*members(2))
    namespace.start(budget(first, min_available=2))

    expect_protected(namespace, expect, first, "needs 2 healthy pods and has 2 currently")


@behaviour("PDB-7")
def test_tightening_a_budget_blocks_eviction_and_loosening_or_deleting_it_unblocks(namespace, expect):
    first, second = namespace.start_all(*members(2))
    guard = namespace.create(budget(first, min_available=1))
    expect_status(expect, guard, disruptionsAllowed=1)

    expect_status(expect, namespace.patch(guard, {"spec": {"minAvailable": 2}}), disruptionsAllowed=0)
    expect_protected(namespace, expect, first)
    expect_status(expect, namespace.patch(guard, {"spec": {"minAvailable": 1}}), disruptionsAllowed=1)
    expect_evicted(namespace, expect, first)

    expect_protected(namespace, expect, second)
    namespace.delete(guard)
    expect_evicted(namespace, expect, second)


@behaviour("PDB-7")
@needs("component-control")
def test_evictions_are_refused_until_the_controller_has_seen_an_edit(cluster, namespace, expect):
    web = namespace.start(pod("web"))
    guard = namespace.start(budget(web, min_available=1))

    with faults.controller_manager_restart(cluster):
        guard = namespace.patch(guard, {"spec": {"minAvailable": 0}})
        expect_protected(namespace, expect, web, "still being processed by the server")

    expect.eventually(has(guard, status={"disruptionsAllowed": 1}))
    expect_evicted(namespace, expect, web)


@behaviour("PDB-11")
def test_simultaneous_evictions_cannot_overspend_a_budget(namespace, expect):
    pods = namespace.start_all(*members(6))
    expect_status(expect, namespace.create(budget(pods[0], min_available=4)), disruptionsAllowed=2)

    refusals = all_at_once(namespace.evict, pods)

    answers = sorted(refusal.status if refusal else 201 for refusal in refusals)
    expect.equal("the answers", answers, [201, 201, 429, 429, 429, 429])
    others = [str(one) for one in refusals if one and OVER_BUDGET not in one.message]
    expect.equal("the list of refusals that are not the budget's", others, [])
    expect.now(untouched(*(one for one, refusal in zip(pods, refusals, strict=True) if refusal)))


@behaviour("PDB-12")
def test_by_default_an_unready_pod_can_be_evicted_only_while_the_budget_is_met(namespace, expect):
    sick = start_unready(namespace, expect, "sick")
    guard = namespace.start(budget(sick, min_available=0))
    expect_protected(namespace, expect, sick)  # zero of zero does not count as met

    guard = namespace.patch(guard, {"spec": {"minAvailable": 1}})
    expect_status(expect, guard, currentHealthy=0, desiredHealthy=1)
    expect_protected(namespace, expect, sick)

    namespace.start(*members(1))
    expect_status(expect, guard, currentHealthy=1, desiredHealthy=1)
    expect_evicted(namespace, expect, sick)


@behaviour("PDB-13")
def test_always_allow_lets_unready_pods_go_and_still_protects_ready_ones(namespace, expect):
    healthy, sick = namespace.start(*members(1)), start_unready(namespace, expect, "sick")
    namespace.start(budget(sick, min_available=2, spec={"unhealthyPodEvictionPolicy": "AlwaysAllow"}))

    expect_evicted(namespace, expect, sick)
    expect_protected(namespace, expect, healthy)


@behaviour("PDB-14")
def test_pending_finished_and_terminating_pods_skip_the_budget(namespace, expect):
    web, once = {"labels": {"app": "web"}}, {"spec": {"restartPolicy": "Never"}}
    pending = namespace.create(pod("pending", parked=True, **web))
    succeeded = namespace.create(pod("succeeded", does=[exit_after(0)], **web, **once))
    failed = namespace.create(pod("failed", does=[exit_after(0, code=1)], **web, **once))
    healthy, leaving = namespace.start_all(*members(1), pod("leaving", **slow_to_terminate(), **web))
    namespace.delete(leaving)
    expect.eventually(has(succeeded, status={"phase": "Succeeded"}) & has(failed, status={"phase": "Failed"}))
    namespace.start(budget(healthy, min_available=5))

    expect_protected(namespace, expect, healthy)
    with expect.accepted():
        for exempt in (pending, succeeded, failed, leaving):
            namespace.evict(exempt)
    expect.eventually(gone(pending) & gone(succeeded) & gone(failed))


@behaviour("PDB-15")
def test_a_pod_under_two_budgets_cannot_be_evicted_though_both_have_room(namespace, expect):
    web = namespace.start(pod("web"))
    for name in ("by-app", "by-tier"):
        expect_status(expect, namespace.create(budget(web, min_available=0, name=name)), disruptionsAllowed=1)

    with expect.refused(500, "more than one PodDisruptionBudget"):
        namespace.evict(web)
    expect.now(untouched(web))


@behaviour("PDB-16")
def test_an_empty_selector_covers_the_namespace_and_a_missing_one_nothing(namespace, expect):
    web = namespace.start(pod("web"))

    everything = namespace.start(
        budget(web, min_available=1, name="empty", spec={"selector": {"matchLabels": None}})
    )
    expect_protected(namespace, expect, web)

    namespace.delete(everything)
    namespace.start(budget(web, min_available=1, name="missing", spec={"selector": None}))
    expect_evicted(namespace, expect, web)


@behaviour("PDB-17")
def test_a_plain_delete_ignores_the_budget(namespace, expect):
    web = namespace.start(pod("web"))
    namespace.start(budget(web, min_available=1))
    expect_protected(namespace, expect, web)

    with expect.accepted():
        namespace.delete(web)

    conditions = expect.eventually(gone(web)).last_seen(web)["status"]["conditions"]
    expect.equal("its DisruptionTarget", [one for one in conditions if one["type"] == "DisruptionTarget"], [])


@behaviour("PDB-18")
def test_eviction_honours_a_dry_run_and_a_given_grace_period(namespace, expect):
    web = namespace.start(pod("web", **slow_to_terminate()))
    guard = namespace.start(budget(web, min_available=1))
    with expect.refused(429, OVER_BUDGET):
        namespace.evict(web, dry_run=True)
    expect_status(expect, namespace.patch(guard, {"spec": {"minAvailable": 0}}), disruptionsAllowed=1)

    with expect.throughout(untouched(web) & has(guard, status={"disruptionsAllowed": 1})), expect.accepted():
        namespace.evict(web, dry_run=True)

    namespace.evict(web, grace=GRACE - 1)
    expect.now(has(web, metadata={"deletionGracePeriodSeconds": GRACE - 1}))


@behaviour("PDB-19")
@needs("cluster-wide")
def test_a_drain_pauses_at_the_budget_and_resumes_when_replacements_are_ready(cluster, namespace, expect):
    old, new = cluster.node(), cluster.node()
    cluster.cordon(new)
    web = namespace.start(deployment("web", replicas=3, on=[old, new], does=[ready_after(1)]))
    namespace.start(budget(web, min_available=2))
    cluster.uncordon(new)

    with expect.throughout(ready_pods(web, at_least=2)):
        cluster.drain(old)
        expect.eventually(running(web))

    expect.equal(
        "the pods' nodes", {one["spec"]["nodeName"] for one in namespace.pods(web)}, {new["metadata"]["name"]}
    )
