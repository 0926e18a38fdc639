"""The cases recorded from the original, down to its log events and reports."""

import pytest

from harness.kube.quantity import parse_amounts
from harness.subjects.podscaler.admission.surroundings import smallest_by_class
from suites.podscaler.caches import cache_files, usage_file
from tests.podscaler.support import RECORDED, Webhook, patched, review_of


def amounts(resources):
    return {side: parse_amounts(values) for side, values in resources.items()}


def node(recorded):
    allocatable = {"cpu": recorded["allocatable_cpu"]}
    return {
        "metadata": {"labels": {"ci-workload": recorded["class"]}},
        "status": {"allocatable": allocatable},
    }


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["id"])
def test_a_pod_is_admitted_exactly_as_the_original_admitted_it(case):
    usage = {resource: usage_file(entries) for resource, entries in case["cache"].items()}
    nodes = smallest_by_class({"items": list(map(node, case.get("nodes", [])))})
    webhook = Webhook(
        cache_files(usage, case.get("escalations")), *case["flags"], builds=case.get("builds"), nodes=nodes
    )
    expected = case["expected"]

    response = webhook.answer(review_of(case["pod"]))

    assert (response["allowed"], response["status"]["code"]) == (expected["allowed"], expected["status_code"])
    pod = patched(case["pod"], response | {"allowed": True})
    for kind, recorded in (("containers", "containers"), ("initContainers", "init_containers")):
        got = {one["name"]: amounts(one.get("resources", {})) for one in pod["spec"].get(kind, [])}
        assert got == {name: amounts(resources) for name, resources in expected.get(recorded, {}).items()}
    assert pod["metadata"]["labels"] == case["pod"]["metadata"]["labels"] | expected["labels_changed"]
    assert {name: pod["spec"].get(name) for name in expected["spec_changed"]} == expected["spec_changed"]
    assert webhook.reports == expected["reports"]
    events = [entry for entry in webhook.logs if "event" in entry]
    assert len(events) == len(expected["events"])
    for event, recorded in zip(events, expected["events"], strict=True):
        assert {name: event.get(name) for name in recorded} == recorded
