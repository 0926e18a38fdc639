"""The cases recorded from the original, down to its log events and reports."""

import pytest

from harness.kube.quantity import parse_amounts
from harness.subjects.podscaler.admission.surroundings import smallest_by_class
from suites.podscaler.caches import cache_files, steady, usage_file
from tests.podscaler.support import KEY, RECORDED, Webhook, patched, resources_of, review_of, step_pod, using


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


@pytest.mark.parametrize(
    ("files", "flag", "asked", "given"),
    [
        (using(), "--percentage-measured=100", "300m", "449m"),
        (using(0.1, escalations={"step/unit-run-test": {"cpu_level": 1}}), "--cpu-cap=10", "300m", "449m"),
        # 380m and a fifth is 456m, which saves exactly 5%.
        (
            cache_files({"cpu": usage_file([{"key": KEY, "histograms": [steady(0.37, 5)]}])}),
            "--authoritative-cpu-request",
            "480m",
            "480m",
        ),
    ],
    ids=["boost", "escalation", "decrease"],
)
def test_cores_are_rounded_as_the_original_rounded_them(files, flag, asked, given):
    assert resources_of(Webhook(files, flag).admit(step_pod({"cpu": asked}))) == {"requests": {"cpu": given}}


def test_a_boost_raises_the_limit_of_a_container_that_requests_no_cpu():
    pod = step_pod({"cpu": "0"}, {"cpu": "2"})
    webhook = Webhook(using(), "--percentage-measured=100")
    assert resources_of(webhook.admit(pod))["limits"] == {"cpu": "2"}  # nothing at all is requested

    pod["spec"]["containers"].append({"name": "busy", "resources": {"requests": {"cpu": "1"}}})
    assert resources_of(webhook.admit(pod)) == {"requests": {"cpu": "0"}, "limits": {"cpu": "3"}}
