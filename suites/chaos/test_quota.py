import pytest

from harness import HIGH, LOW, faults, has, load, needs, pod, quota

pytestmark = pytest.mark.chaos


@needs("component-control")
def test_a_quota_holds_under_churn_and_an_api_server_restart(cluster, namespace, expect):
    ceiling = namespace.start(quota("team", {"pods": 4}))
    full = has(ceiling, status={"used": {"pods": "4"}})
    kinds = [pod("low", priority=LOW, parked=True), pod("high", priority=HIGH, parked=True)]

    # Twelve users compete for four places. The quota checker adds up the pods themselves at every moment.
    with load.churn(cluster, namespace, *kinds, rate=8, users=12) as churn:
        expect.eventually(full)
        churn.wait_for_more(24)
        with faults.api_server_restart(cluster):
            churn.wait_for_more(8)
        churn.wait_for_more(24)

    # The controller may have seen the last pod go while its copy of the quota was from before the restart.
    # Then it finds nothing to release, and counts again only after five minutes or an edit.
    namespace.patch(ceiling, {"spec": {"hard": {"pods": "3"}}})
    expect.eventually(has(ceiling, status={"hard": {"pods": "3"}, "used": {"pods": "0"}}), within=90)
    for number in range(3):
        namespace.create(pod(f"after-{number}", parked=True))
    expect.eventually(has(ceiling, status={"used": {"pods": "3"}}))
    with expect.refused(403, "exceeded quota"):
        namespace.create(pod("one-too-many", parked=True))
