"""The order of defaults, webhooks, policies and quota."""

import pytest

from harness import (
    HIGH,
    behaviour,
    container,
    containing,
    deployment,
    event,
    has,
    limit_range,
    needs,
    pod,
    quota,
)
from suites.admission.webhook import allow, deny
from suites.quota.steps import asking, replica_set_of
from suites.rewriting import needs_exact_requests

pytestmark = pytest.mark.conformance

with_webhook = needs("cluster-wide", "callbacks")
WEBHOOK_DENIAL = 'admission webhook "validating.kube-harness.test" denied the request'


def deny_if_labelled(shown):
    return deny("labelled for the webhook") if "webhook" in shown["metadata"]["labels"] else allow()


def await_refusal(namespace, expect, label, status, words):
    """Policies and webhooks take a moment to load."""

    def refused():
        with expect.refused(status, words):
            namespace.create(asking(f"{label}-probe", labels={label: "deny"}), dry_run=True)

    expect.retrying(f"the {label} is in force", refused, within=20)


def expect_uncharged(expect, compute):
    expect.now(has(compute, status={"used": {"requests.cpu": "0"}}))


@behaviour("ADM-1")
@needs_exact_requests
def test_defaults_go_in_before_quota_so_three_replicas_end_one_short(namespace, expect):
    namespace.start(limit_range("defaults", default_request={"cpu": "500m"}))
    namespace.start(quota("compute", {"requests.cpu": 1}))
    over = (
        "exceeded quota: compute, requested: requests.cpu=500m, used: requests.cpu=1, limited: requests.cpu=1"
    )

    web = namespace.create(deployment("web", replicas=3, parked=True))

    failure = {
        "type": "ReplicaFailure",
        "status": "True",
        "reason": "FailedCreate",
        "message": containing(over),
    }
    expect.eventually(has(web, status={"replicas": 2, "conditions": [failure]}), within=30)
    requests = [one["spec"]["containers"][0]["resources"].get("requests") for one in namespace.pods(web)]
    expect.equal("the pods' requests", requests, [{"cpu": "500m"}] * 2)
    expect.eventually(event(replica_set_of(namespace, web), "FailedCreate", over, type="Warning"))
    with expect.refused(403, over):
        namespace.create(pod("third", parked=True))


@behaviour("ADM-2")
@with_webhook
def test_a_limit_range_defaults_before_mutating_webhooks_and_validates_after_them(namespace, expect, webhook):
    namespace.start(limit_range("bounds", default_request={"cpu": "200m"}, maximum={"cpu": 1}))
    raise_limit = {"op": "replace", "path": "/spec/containers/0/resources/limits/cpu", "value": "2"}
    inject = {"op": "add", "path": "/spec/containers/-", "value": container("injected")}
    patches = {"raised": raise_limit, "injected": inject}
    mutating = webhook("Mutating", lambda shown: allow(patches[shown["metadata"]["name"]]))

    def is_refused_once_raised():
        with expect.refused(403, "maximum cpu usage per Container is 1, but limit is 2"):
            namespace.create(pod("raised", priority=HIGH), dry_run=True)

    expect.retrying("a limit that the webhook raised is refused", is_refused_once_raised)
    defaults = {"requests": {"cpu": "200m"}, "limits": {"cpu": "1"}}
    shown = mutating.shown["raised"]["spec"]
    expect.equal(
        "what the webhook saw", (shown["containers"][0]["resources"], shown.get("priority")), (defaults, HIGH)
    )
    containers = namespace.create(pod("injected", parked=True))["spec"]["containers"]
    expect.equal("the resources of both containers", [one["resources"] for one in containers], [defaults] * 2)


@behaviour("ADM-3")
@with_webhook
def test_a_limit_range_refuses_before_policies_webhooks_and_quota(namespace, expect, webhook, policy):
    namespace.start_all(
        limit_range("bounds", minimum={"memory": "16Mi"}), quota("compute", {"requests.cpu": 1})
    )
    webhook("Validating", deny_if_labelled)
    await_refusal(namespace, expect, "policy", 422, policy)
    await_refusal(namespace, expect, "webhook", 400, WEBHOOK_DENIAL)

    with expect.refused(403, "minimum memory usage per Container"):
        against_all = {"policy": "deny", "webhook": "deny"}
        namespace.create(pod("worst", requests={"cpu": 2, "memory": "1Mi"}, labels=against_all, parked=True))


@behaviour("ADM-4")
@with_webhook
def test_a_policy_denial_ends_the_request_before_webhooks_and_quota(namespace, expect, webhook, policy):
    compute = namespace.start(quota("compute", {"requests.cpu": 1}))
    validating = webhook("Validating", deny_if_labelled)
    await_refusal(namespace, expect, "policy", 422, policy)
    await_refusal(namespace, expect, "webhook", 400, WEBHOOK_DENIAL)

    for cpu in ("500m", "2"):  # within the quota, and over it
        with expect.refused(422, policy):
            namespace.create(asking("denied", cpu, labels={"policy": "deny", "webhook": "deny"}))

    expect.equal("whether the webhook saw the pod", "denied" in validating.shown, False)
    expect_uncharged(expect, compute)


@behaviour("ADM-5")
@with_webhook
def test_a_validating_webhook_sees_the_final_pod_and_its_denial_comes_before_quota(
    namespace, expect, webhook
):
    namespace.start(limit_range("defaults", default_request={"memory": "16Mi"}))
    compute = namespace.start(quota("compute", {"requests.cpu": 1}))
    validating = webhook("Validating", deny_if_labelled)
    await_refusal(namespace, expect, "webhook", 400, WEBHOOK_DENIAL)

    for cpu in ("500m", "2"):  # within the quota, and over it
        with expect.refused(400, WEBHOOK_DENIAL):
            namespace.create(asking("denied", cpu, labels={"webhook": "deny"}))

    shown = validating.shown["denied"]["spec"]["containers"][0]["resources"]
    expect.equal("what the webhook saw", shown, {"requests": {"cpu": "2", "memory": "16Mi"}})
    expect_uncharged(expect, compute)


@behaviour("ADM-6")
@needs_exact_requests
def test_a_dry_run_goes_through_the_whole_chain_and_stores_and_charges_nothing(cluster, namespace, expect):
    namespace.start(limit_range("defaults", default_request={"cpu": "500m"}))
    compute = namespace.start(quota("compute", {"requests.cpu": 1}))

    with expect.accepted():
        tried = namespace.create(pod("fits"), dry_run=True)
    with expect.refused(403, "exceeded quota"):
        namespace.create(asking("over", "2"), dry_run=True)

    expect.equal("the resources", tried["spec"]["containers"][0]["resources"], {"requests": {"cpu": "500m"}})
    expect.equal("the stored pods", cluster.api.list("Pod", namespace.name), [])
    expect_uncharged(expect, compute)


@behaviour("ADM-7")
def test_a_create_that_fails_after_admission_leaves_its_charge_behind(cluster, namespace, expect):
    compute = namespace.start(quota("compute", {"pods": 5}))
    namespace.create(asking("web"))

    with expect.refused(409, "already exists"):
        namespace.create(asking("web"))

    expect.equal(
        "the usage, with one pod stored", cluster.api.refresh(compute)["status"]["used"], {"pods": "2"}
    )
