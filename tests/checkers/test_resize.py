"""What a pod holds while it is being resized in place."""

import pytest

from harness.model.placement import Pod
from harness.model.quota import charge

INFEASIBLE = {"type": "PodResizePending", "status": "True", "reason": "Infeasible"}


@pytest.mark.parametrize(
    ("wanted", "status", "conditions", "held"),
    [
        ("1", {}, [], 1),
        ("1", {"resources": {"requests": {"cpu": "2"}}}, [], 2),
        ("3", {"resources": {"requests": {"cpu": "2"}}}, [], 3),
        ("1", {"resources": {"requests": {"cpu": "900m"}}, "allocatedResources": {"cpu": "4"}}, [], 4),
        ("64", {"resources": {"requests": {"cpu": "2"}}}, [INFEASIBLE], 2),
    ],
)
def test_the_scheduler_and_quotas_take_the_greater_of_spec_and_status(wanted, status, conditions, held):
    pod = {
        "metadata": {"uid": "1"},
        "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": wanted}}}]},
        "status": {"containerStatuses": [{"name": "main"} | status], "conditions": conditions},
    }
    assert charge(pod)["requests.cpu"] == held
    assert Pod(pod).requests["cpu"] == 1000 * held
