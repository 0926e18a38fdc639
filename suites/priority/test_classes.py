"""PriorityClass objects."""

import pytest

from harness import HIGH, behaviour, gone, manifest

pytestmark = pytest.mark.conformance

HIGHEST_USER_VALUE = 1_000_000_000


def priority_class(name, value):
    return manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value)


@behaviour("PRI-1")
def test_a_priority_class_is_a_cluster_wide_name_for_an_integer(cluster, expect):
    served = cluster.api.request("GET", "/apis/scheduling.k8s.io/v1")["resources"]
    scopes = [resource["namespaced"] for resource in served if resource["name"] == "priorityclasses"]
    expect.equal("`namespaced` in discovery", scopes, [False])

    with expect.accepted():
        gold = cluster.priority_class(HIGH)
        listed = {one["metadata"]["name"]: one["value"] for one in cluster.api.list("PriorityClass")}
        described = cluster.api.patch(gold, {"description": "paying customers"})
        cluster.api.delete(gold)

    expect.equal("the listed value", listed.get(gold["metadata"]["name"]), HIGH)
    expect.equal("the description", described.get("description"), "paying customers")
    expect.eventually(gone(gold))


@behaviour("PRI-2")
def test_the_value_and_policy_of_a_class_are_fixed_at_creation(cluster, expect):
    gold = cluster.priority_class(HIGH)

    with expect.refused(422, "may not be changed in an update"):
        cluster.api.patch(gold, {"value": HIGH + 1})
    with expect.refused(422, "field is immutable"):
        cluster.api.patch(gold, {"preemptionPolicy": "Never"})


@behaviour("PRI-4")
def test_two_system_classes_exist_and_no_class_is_above_them(cluster, expect):
    ranked = sorted((one["value"], one["metadata"]["name"]) for one in cluster.api.list("PriorityClass"))

    expect.equal(
        "the two highest classes",
        ranked[-2:],
        [(2_000_000_000, "system-cluster-critical"), (2_000_001_000, "system-node-critical")],
    )


@behaviour("PRI-5")
def test_the_system_range_its_prefix_and_its_classes_are_guarded(cluster, expect):
    api, name = cluster.api, cluster.unique("guarded")

    with expect.accepted():
        api.create(priority_class(name, HIGHEST_USER_VALUE), dry_run=True)
        api.create(priority_class(name, -1), dry_run=True)
    with expect.refused(422, "maximum allowed value of a user defined priority"):
        api.create(priority_class(name, HIGHEST_USER_VALUE + 1), dry_run=True)
    with expect.refused(422, "reserved for system use only"):
        api.create(priority_class(f"system-{name}", 1), dry_run=True)
    with expect.refused(403, "cannot be deleted"):
        path = api.resource("PriorityClass").path(name="system-node-critical")
        api.request("DELETE", path, body={"dryRun": ["All"]})
