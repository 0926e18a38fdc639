"""A quota against a running pod that is resized in place."""

import pytest

from harness import behaviour, needs, pod, quota
from suites.objects import unrequested_memory
from suites.quota.steps import asking, expect_used
from suites.resizing import DEFERRED, SYNC_SECONDS, expect_no_resizing, granted, held_back, resize
from suites.rewriting import needs_exact_requests

pytestmark = [pytest.mark.conformance, needs("kubelet", "cluster-wide"), needs_exact_requests]


@behaviour("QUO-26")
def test_a_pod_that_shrinks_in_place_is_charged_until_the_kubelet_has_done_it_from_1_33(
    cluster, namespace, expect
):
    if not cluster.follows("in-place-resize"):
        expect_no_resizing(namespace, expect)
        return
    node = cluster.node()
    quarter = unrequested_memory(cluster, node) // 4
    blocker, web = namespace.start_all(
        pod("blocker", requests={"memory": 2 * quarter}, on=node),
        pod("web", requests={"cpu": "200m", "memory": quarter}, on=node),
    )

    resize(namespace, web, cpu="100m", memory=3 * quarter)  # it waits as a whole, for the memory

    expect.eventually(held_back(web, DEFERRED))
    compute = namespace.start(quota("compute", {"requests.cpu": "250m"}))
    with expect.refused(403, "exceeded quota", "used: requests.cpu=200m"):
        namespace.create(asking("late", "100m"))
    namespace.delete(blocker)
    expect.eventually(granted(web, cpu="100m"), within=SYNC_SECONDS)
    expect_used(expect, compute, {"requests.cpu": "100m"})
