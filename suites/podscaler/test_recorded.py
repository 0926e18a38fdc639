"""Cases recorded from the original, sent through the API server."""

from fractions import Fraction

import pytest

from harness import ApiError, behaviour, manifest, needs

from .scaler import require_resources
from .workloads import RECORDED

pytestmark = [pytest.mark.conformance, needs("kubelet", "cluster-wide")]

# In these cases the history is given, so they say nothing of the rules by which the producer writes it.
PRODUCER_RULES = {"PS-20", "PS-21", "PS-26", "PS-49"}
FLOATING_POINT_RULES = {"PS-36", "PS-45"}


def cases():
    """Nodes of a recorded size cannot be had; test_measured.py uses the real ones."""
    for case in sorted(RECORDED, key=lambda case: case["flags"]):
        if "nodes" not in case and (rules := [rule for rule in case["rules"] if rule not in PRODUCER_RULES]):
            logged = ["PS-51"] if case["expected"]["events"] else []
            yield pytest.param(case, id=case["id"], marks=behaviour(*rules, *logged))


@pytest.fixture(scope="module")
def builds(scaler):
    """OpenShift's Build, as far as the webhook looks at it. On OpenShift itself the kind is there already."""
    cluster, namespace = scaler.installation.cluster, scaler.installation.strictly_scaled
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    names = {"kind": "Build", "plural": "builds"}
    spec = {"group": "build.openshift.io", "scope": "Namespaced", "names": names, "versions": [version]}
    if not cluster.api.list("CustomResourceDefinition", fields="metadata.name=builds.build.openshift.io"):
        cluster.create(
            manifest(
                "apiextensions.k8s.io/v1", "CustomResourceDefinition", "builds.build.openshift.io", spec=spec
            )
        )

    def create(build):
        try:
            namespace.create(build)
        except ApiError as error:
            assert error.status == 409, error

    for case in RECORDED:
        for name, labels in case.get("builds", {}).items():
            build = manifest("build.openshift.io/v1", "Build", name, labels=labels)
            scaler.expect.retrying(
                "the API server takes a Build", lambda build=build: create(build), within=30
            )


@pytest.mark.usefixtures("builds")
@pytest.mark.parametrize("case", list(cases()))
def test_a_pod_is_admitted_as_the_original_admits_it(scaler, case):
    pod, expected, expect = case["pod"], case["expected"], scaler.expect
    scaler.run_with(*case["flags"])
    if not expected["allowed"]:
        with expect.refused(expected["status_code"], "denied the request"):
            scaler.admit(pod)
        return

    with expect.accepted():
        admitted = scaler.admit(pod)

    slack = Fraction(2, 1000) if FLOATING_POINT_RULES & set(case["rules"]) else 0
    recorded = expected["containers"] | expected.get("init_containers", {})
    for one in [*admitted["spec"].get("initContainers", []), *admitted["spec"]["containers"]]:
        require_resources(one["name"], one["resources"], recorded[one["name"]], cpu_slack=slack)
    expect.equal(
        "the labels", admitted["metadata"]["labels"], pod["metadata"]["labels"] | expected["labels_changed"]
    )
    for member in ("affinity", "priorityClassName"):
        expect.equal(
            member, admitted["spec"].get(member), (pod["spec"] | expected["spec_changed"]).get(member)
        )
    events = scaler.events_of(pod["metadata"]["name"])
    expect.equal(
        "the events logged", *([event["event"] for event in some] for some in (events, expected["events"]))
    )
    for event, wanted in zip(events, expected["events"], strict=True):
        expect.equal("the event", {name: event.get(name) for name in wanted}, wanted)
    # Each stop at tenfold is both logged and reported, and only the report's workload was recorded.
    stops = [event for event in events if event["event"] == "recommendation_increase_capped"]
    expect.equal(
        "the workloads named",
        [(event.get("workloadType"), event.get("workloadName")) for event in stops],
        [(report["WorkloadType"], report["WorkloadName"]) for report in expected["reports"]],
    )
