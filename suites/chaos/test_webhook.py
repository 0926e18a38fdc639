import pytest

from harness import containing, faults, has, load, needs, pod, running
from harness.subjects.podscaler import STRICTLY_SCALED, install

pytestmark = [pytest.mark.chaos, needs("kubelet", "cluster-wide")]

# The pod-scaler raises any memory request this small.
TINY = pod("tiny", requests={"memory": "1Ki"})


@pytest.fixture
def scaler(pytestconfig, cluster):
    return install(pytestconfig, cluster)


def memory_once_admitted(namespace):
    return namespace.create(TINY, dry_run=True)["spec"]["containers"][0]["resources"]["requests"]["memory"]


def expect_refusal(namespace, expect):
    with expect.refused(500, "failed calling webhook"):
        namespace.create(TINY, dry_run=True)


def test_a_fail_closed_webhook_that_guards_its_own_pods_cannot_come_back(cluster, scaler, expect):
    home = cluster.api.get("Namespace", scaler.namespace.name)
    refusal = {"type": "ReplicaFailure", "status": "True", "message": containing("failed calling webhook")}

    with scaler.stopped():
        cluster.api.patch(home, {"metadata": {"labels": STRICTLY_SCALED}})
        expect.retrying(
            "the webhook guards its own namespace", lambda: expect_refusal(scaler.namespace, expect)
        )

    expect.eventually(has(scaler.deployment, status={"conditions": [refusal]}), within=30)
    expect.equal("the number of the webhook's pods", len(scaler.pods()), 0)
    expect_refusal(scaler.strictly_scaled, expect)

    # Exempting its namespace is the way out.
    cluster.api.patch(home, {"metadata": {"labels": dict.fromkeys(STRICTLY_SCALED)}})
    expect.eventually(running(scaler.deployment), within=120)


@needs("callbacks")
def test_a_fail_open_webhook_that_is_down_or_slow_lets_pods_through_unchanged(cluster, scaler, expect):
    with load.admissions(cluster, scaler.scaled, TINY, rate=4, users=32, max_failures=0), expect.accepted():
        with faults.webhook_outage(cluster, scaler.webhook, in_namespace=scaler.scaled):
            expect.equal("the request, with the webhook down", memory_once_admitted(scaler.scaled), "1Ki")
        with faults.webhook_slowness(cluster, scaler.webhook, in_namespace=scaler.scaled, delay=6):
            expect.equal("the request, past the time-out", memory_once_admitted(scaler.scaled), "1Ki")
        with faults.webhook_slowness(cluster, scaler.webhook, in_namespace=scaler.scaled, delay=0.5):
            assert memory_once_admitted(scaler.scaled) != "1Ki", (
                "a webhook that is merely slow must still act"
            )

    with load.admissions(
        cluster, scaler.scaled, TINY, name="after", rate=4, resized=True, max_failures=0
    ) as after:
        after.wait_for_more(8)
