"""Steps that the tests of budgets share."""

from harness import disrupted, fail_readiness, has, pod, untouched

OVER_BUDGET = "would violate the pod's disruption budget"


def members(count):
    """Pods with one label and no owner, so that nothing replaces one that is evicted."""
    return [pod(f"web-{index}", labels={"app": "web"}) for index in range(count)]


def start_unready(namespace, expect, name):
    sick = namespace.create(pod(name, labels={"app": "web"}, does=[fail_readiness()]))
    expect.eventually(has(sick, status={"phase": "Running"}))
    return sick


def expect_status(expect, guard, **status):
    """The controller's figures for the budget as it was last written."""
    seen = {"observedGeneration": guard["metadata"]["generation"]}
    expect.eventually(has(guard, status=seen | status), within=30)


def expect_evicted(namespace, expect, victim):
    with expect.accepted():
        namespace.evict(victim)
    expect.eventually(disrupted(victim, "EvictionByEvictionAPI"))


def expect_protected(namespace, expect, survivor, *saying):
    with expect.refused(429, OVER_BUDGET, *saying):
        namespace.evict(survivor)
    expect.now(untouched(survivor))
