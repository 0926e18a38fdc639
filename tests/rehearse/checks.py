import time

import pytest

from harness.clock import scaled
from harness.kube.objects import name_of
from harness.kube.pods import is_ready

live = [pytest.mark.live, pytest.mark.usefixtures("control_plane_can_run")]
slow = [*live, pytest.mark.slow]


def assert_found(findings, namespace, expected):
    """Exactly these `kind Kind/name` are found in the namespace, each saying all its fragments."""
    found = {
        f"{each.kind} {each.object.partition('/')[2]}": f"{each.cause} {each.fix}"
        for each in findings
        if each.object.startswith(f"{namespace}/")
    }
    assert found.keys() == expected.keys(), found
    assert all(max(each.figures.values()) > 0 for each in findings)
    for key, fragments in expected.items():
        for fragment in fragments:
            assert fragment in found[key]


def wait_for_ready_pods(recorder, condition):
    """`condition` is given the first words of the names of the Ready pods in the default namespace."""
    deadline = time.monotonic() + scaled(120)
    with recorder.follow() as cursor:
        while not condition(
            [name_of(pod).split("-")[0] for pod in cursor.state.all("Pod", "default") if is_ready(pod)]
        ):
            assert time.monotonic() < deadline, "the pods did not become Ready"
            cursor.wait(1)
            list(cursor.advance())
