"""What a quota counts, and when."""

import time

import pytest

from harness import (
    behaviour,
    container,
    exit_after,
    has,
    manifest,
    needs,
    pod,
    quota,
    replica_set,
)
from suites.api_verbs import round_trip, write_status
from suites.quota.steps import asking, claim, expect_used
from suites.rewriting import needs_exact_requests
from suites.termination import slow_to_terminate

pytestmark = pytest.mark.conformance


@behaviour("QUO-1")
def test_quotas_support_every_verb(cluster, expect):
    round_trip(cluster, expect, quota("compute", {"pods": 1}), {"hard": {"pods": "2"}})


@behaviour("QUO-1")
def test_writing_the_status_of_a_quota_leaves_its_spec_alone(cluster, namespace, expect):
    compute = namespace.start(quota("compute", {"pods": 1}))

    tampered = compute | {"spec": {"hard": {"pods": "9"}}}
    written = write_status(cluster.api, expect, tampered, compute["status"] | {"used": {"pods": "1"}})

    expect.equal("status.used", written["status"]["used"], {"pods": "1"})
    expect.equal("spec.hard", written["spec"]["hard"], {"pods": "1"})


@behaviour("QUO-2")
@needs_exact_requests
def test_the_controller_copies_the_ceiling_to_the_status_and_counts_what_is_there(namespace, expect):
    namespace.create(asking("earlier", "300m"))
    hard = {"pods": "5", "requests.cpu": "1"}

    compute = namespace.create(quota("compute", hard))

    expect.eventually(
        has(compute, status={"hard": hard, "used": {"pods": "1", "requests.cpu": "300m"}}), within=30
    )
    with expect.refused(403, "exceeded quota: compute"):
        namespace.create(asking("later", "800m"))


@behaviour("QUO-3")
@needs_exact_requests
def test_a_pod_is_charged_for_its_count_requests_and_limits(namespace, expect):
    widget = "kube-harness.test/widget"
    charges = {
        "pods": "1",
        "requests.cpu": "250m",
        "limits.memory": "64Mi",
        "requests.ephemeral-storage": "30Mi",
        f"requests.{widget}": "2",
    }
    compute = namespace.start(quota("compute", dict.fromkeys(charges, "1G")))

    requests = {"cpu": "250m", "memory": "32Mi", "ephemeral-storage": "30Mi", widget: 2}
    namespace.create(pod("web", requests=requests, limits={"memory": "64Mi", widget: 2}, parked=True))

    expect_used(expect, compute, charges)


@behaviour("QUO-4")
@needs_exact_requests
def test_admission_writes_the_charge_before_the_create_returns(cluster, namespace, expect):
    compute = namespace.start(quota("compute", {"requests.cpu": 1}))

    namespace.create(asking("web", "300m"))

    expect.equal(
        "the usage, read at once", cluster.api.refresh(compute)["status"]["used"], {"requests.cpu": "300m"}
    )


@behaviour("QUO-8")
@needs_exact_requests
def test_a_container_with_only_a_limit_is_charged_that_limit_as_its_request(namespace, expect):
    compute = namespace.start(quota("compute", {"requests.cpu": 1}))

    with expect.accepted():
        namespace.create(pod("web", limits={"cpu": "700m"}, parked=True))

    expect_used(expect, compute, {"requests.cpu": "700m"})


@behaviour("QUO-9")
def test_a_terminating_pod_holds_its_quota_until_it_is_gone(namespace, expect):
    compute = namespace.start(quota("compute", {"pods": 1}))
    leaving = namespace.start(pod("leaving", **slow_to_terminate()))
    namespace.delete(leaving)
    # An edit makes the controller count afresh, with the pod terminating.
    namespace.patch(compute, {"spec": {"hard": {"count/pods": "5"}}})
    expect_used(expect, compute, {"pods": "1", "count/pods": "1"})

    with expect.refused(403, "exceeded quota"):
        namespace.create(asking("early"))
    namespace.delete(leaving, grace=0)

    expect_used(expect, compute, {"pods": "0", "count/pods": "0"})


@behaviour("QUO-9")
def test_a_finished_pod_is_released_from_pods_but_not_from_the_object_count(namespace, expect):
    compute = namespace.start(quota("compute", {"pods": 5, "count/pods": 5}))

    job = namespace.create(pod("job", does=[exit_after(0)], spec={"restartPolicy": "Never"}))

    expect.eventually(has(job, status={"phase": "Succeeded"}))
    expect_used(expect, compute, {"pods": "0", "count/pods": "1"})


@behaviour("QUO-12")
def test_objects_are_counted_and_released(cluster, namespace, expect):
    def has_root_certificate():
        assert cluster.api.list("ConfigMap", namespace.name, fields="metadata.name=kube-root-ca.crt"), (
            "it has none"
        )

    expect.retrying("the namespace has its root certificate", has_root_certificate, within=60)
    idle = replica_set("idle", replicas=0, parked=True)
    # No cloud answers to this class, so no load balancer is made.
    balancer = {
        "type": "LoadBalancer",
        "loadBalancerClass": "kube-harness.test/none",
        "ports": [{"port": 80}],
    }
    objects = {
        ("configmaps",): manifest("v1", "ConfigMap", "settings"),
        ("secrets",): manifest("v1", "Secret", "empty"),
        ("services", "services.nodeports", "services.loadbalancers"): manifest(
            "v1", "Service", "web", spec=balancer
        ),
        ("replicationcontrollers",): manifest(
            "v1", "ReplicationController", "idle", spec=idle["spec"] | {"selector": None}
        ),
        ("count/replicasets.apps",): idle,
        ("resourcequotas",): quota("another", {"pods": 1}),
    }
    counts = namespace.start(quota("counts", {name: 10 for names in objects for name in names}))

    def expect_count(kind, used):
        def counts_those_there():
            there = dict.fromkeys(used, str(len(cluster.api.list(kind, namespace.name))))
            usage = cluster.api.refresh(counts)["status"]["used"]
            expect.equal("the usage", {name: usage[name] for name in used}, there)

        if kind in ("ConfigMap", "Secret"):  # OpenShift, for one, adds some of its own to a new namespace
            expect.retrying(f"the quota counts each {kind}", counts_those_there, within=30)
        else:
            expect_used(expect, counts, used)

    for names, obj in objects.items():
        before = {name: counts["status"]["used"][name] for name in names}
        made = namespace.create(obj)
        expect_count(obj["kind"], {name: str(int(count) + 1) for name, count in before.items()})
        namespace.delete(made)
        expect_count(obj["kind"], before)


@behaviour("QUO-13")
def test_claims_are_charged_by_number_and_size_overall_and_per_class(namespace, expect):
    gold = "kube-harness-gold.storageclass.storage.k8s.io/"
    charges = {
        "persistentvolumeclaims": "2",
        "requests.storage": "3Gi",
        f"{gold}persistentvolumeclaims": "1",
        f"{gold}requests.storage": "1Gi",
    }
    storage = namespace.start(quota("storage", dict.fromkeys(charges, "10Gi")))

    namespace.create(claim("gold", "1Gi", storageClassName="kube-harness-gold"))
    namespace.create(claim("other", "2Gi"))

    expect_used(expect, storage, charges)


@behaviour("QUO-14")
@needs("cluster-wide")
def test_custom_resources_can_be_limited(cluster, namespace, expect):
    group = f"{cluster.unique('api')}.kube-harness.test"
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"plural": "widgets", "kind": "Widget"},
        "versions": [version],
    }
    cluster.create(
        manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{group}", spec=spec)
    )
    count = f"count/widgets.{group}"
    widgets = namespace.create(quota("widgets", {count: 1}))

    def is_counted():
        # The controller looks for new kinds every 30 s, and counts one only when the quota next changes.
        changed = cluster.api.patch(widgets, {"spec": {"hard": {"secrets": str(int(time.time()))}}})
        assert count in changed["status"].get("used", {}), "the quota has no usage for it"

    expect.retrying("the controller counts widgets", is_counted, within=90)
    namespace.create(manifest(f"{group}/v1", "Widget", "first"))
    # Its own count, so that a recount which the last edit set off cannot undo admission's charge.
    namespace.patch(widgets, {"spec": {"hard": {"secrets": "1"}}})
    expect.eventually(has(widgets, status={"hard": {"secrets": "1"}, "used": {count: "1"}}))
    with expect.refused(403, "exceeded quota: widgets", count):
        namespace.create(manifest(f"{group}/v1", "Widget", "second"))


@behaviour("QUO-14")
def test_devices_in_resource_claims_can_be_limited_from_1_34(cluster, namespace, expect):
    def device_claim(name, count):
        request = {"name": "gpus", "exactly": {"deviceClassName": "gpu", "count": count}}
        return manifest(
            "resource.k8s.io/v1", "ResourceClaim", name, spec={"devices": {"requests": [request]}}
        )

    if not cluster.follows("resource-claims"):
        with expect.refused(404):
            namespace.create(device_claim("early", 1))
        return
    devices = "gpu.deviceclass.resource.k8s.io/devices"
    gpus = namespace.start(quota("gpus", {devices: 3}))

    namespace.create(device_claim("training", 2))

    expect_used(expect, gpus, {devices: "2"})
    with expect.refused(403, "exceeded quota: gpus"):
        namespace.create(device_claim("more", 2))


@behaviour("QUO-23")
@needs_exact_requests
def test_the_charge_allows_for_init_containers_and_sidecars(namespace, expect):
    compute = namespace.start(quota("compute", {"requests.cpu": 10}))
    sidecar = container("sidecar", requests={"cpu": "500m"}) | {"restartPolicy": "Always"}

    namespace.create(
        asking("web", "1", spec={"initContainers": [sidecar, container("init", requests={"cpu": 2})]})
    )

    expect_used(expect, compute, {"requests.cpu": "2500m"})


@behaviour("QUO-24")
@needs_exact_requests
def test_growing_a_pod_in_place_is_charged_by_the_difference_and_can_be_refused(cluster, namespace, expect):
    compute = namespace.start(quota("compute", {"requests.cpu": 1}))
    web = namespace.create(asking("web", "500m"))

    def grow(cpu, subresource):
        change = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}]}}
        namespace.patch(web, change, subresource=subresource, style="strategic")

    with expect.refused(422, "pod updates may not change fields"):
        grow("800m", None)
    if not cluster.follows("in-place-resize"):
        with expect.refused(404):
            grow("800m", "resize")
        return
    with expect.refused(403, "exceeded quota", "requested: requests.cpu=600m"):
        grow("1100m", "resize")
    with expect.accepted():
        grow("800m", "resize")
    expect_used(expect, compute, {"requests.cpu": "800m"})
