"""Quotas that apply to some pods or claims only."""

import pytest

from harness import HIGH, LOW, Unsupported, behaviour, has, pod, quota
from suites.quota.steps import asking, claim, expect_used
from suites.rewriting import needs_exact_requests

pytestmark = pytest.mark.conformance

LIMITED_CLASS = "kube-harness-limited"  # the default profile's admission configuration names it

either_form = pytest.mark.parametrize("form", ["scopes", "scopeSelector"])


def selecting(scope, operator="Exists", *values):
    requirement = {"scopeName": scope, "operator": operator, "values": list(values)}
    return {"scopeSelector": {"matchExpressions": [requirement]}}


def scoped(scope, form):
    return quota(
        scope.lower(), {"pods": 5}, spec={"scopes": [scope]} if form == "scopes" else selecting(scope)
    )


def expect_pods(expect, *counts):
    """Admission has charged by now, so a quota that has not moved is not going to."""
    for ceiling, count in counts:
        expect.now(has(ceiling, status={"used": {"pods": str(count)}}))


@behaviour("QUO-15")
@either_form
@needs_exact_requests
def test_the_best_effort_scopes_divide_pods_by_qos(namespace, expect, form):
    best_effort, others = namespace.start_all(scoped("BestEffort", form), scoped("NotBestEffort", form))

    namespace.create(pod("bare", parked=True))
    expect_pods(expect, (best_effort, 1), (others, 0))
    namespace.create(asking("burstable"))
    expect_pods(expect, (best_effort, 1), (others, 1))

    with expect.refused(422, "unsupported scope applied to resource"):
        namespace.create(
            quota("cpu", {"cpu": 1}, spec=scoped("BestEffort", form)["spec"] | {"hard": {"cpu": "1"}})
        )


@behaviour("QUO-16")
@either_form
def test_the_terminating_scopes_divide_pods_by_whether_they_have_a_deadline(namespace, expect, form):
    bounded, others = namespace.start_all(scoped("Terminating", form), scoped("NotTerminating", form))

    namespace.create(asking("job", spec={"activeDeadlineSeconds": 3600}))
    expect_pods(expect, (bounded, 1), (others, 0))
    namespace.create(asking("server"))
    expect_pods(expect, (bounded, 1), (others, 1))


@behaviour("QUO-17")
def test_a_priority_class_scope_charges_and_limits_only_matching_pods(cluster, namespace, expect):
    gold, silver = (cluster.priority_class(value)["metadata"]["name"] for value in (HIGH, LOW))
    is_gold, not_gold, classed, classless = namespace.start_all(
        quota("in", {"pods": 1}, spec=selecting("PriorityClass", "In", gold)),
        quota("not-in", {"pods": 5}, spec=selecting("PriorityClass", "NotIn", gold)),
        quota("exists", {"pods": 5}, spec=selecting("PriorityClass", "Exists")),
        quota("does-not-exist", {"pods": 5}, spec=selecting("PriorityClass", "DoesNotExist")),
    )

    namespace.create(asking("gold", priority=gold))
    expect_pods(expect, (is_gold, 1), (not_gold, 0), (classed, 1), (classless, 0))
    with expect.refused(403, "exceeded quota: in"):
        namespace.create(asking("more-gold", priority=gold))
    namespace.create(asking("silver", priority=silver))
    expect_pods(expect, (is_gold, 1), (not_gold, 1), (classed, 2), (classless, 0))
    if "priorityClassName" in namespace.create(asking("plain"))["spec"]:
        raise Unsupported("this cluster has a global default class, so no pod is without one")
    expect_pods(expect, (is_gold, 1), (not_gold, 2), (classed, 2), (classless, 1))


@behaviour("QUO-18")
def test_the_cross_namespace_scope_counts_pods_whose_affinity_looks_at_other_namespaces(namespace, expect):
    def near(name, **reach):
        term = {
            "topologyKey": "kubernetes.io/hostname",
            "labelSelector": {"matchLabels": {"app": "db"}},
            **reach,
        }
        return asking(
            name,
            spec={"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}},
        )

    reaching = namespace.start(quota("reaching", {"pods": 5}, spec=selecting("CrossNamespacePodAffinity")))

    namespace.create(near("local"))
    expect_pods(expect, (reaching, 0))
    namespace.create(near("by-name", namespaces=["other"]))
    namespace.create(near("by-label", namespaceSelector={"matchLabels": {"team": "other"}}))
    expect_pods(expect, (reaching, 2))


@behaviour("QUO-19")
def test_a_volume_attributes_scope_counts_only_claims_of_that_class_from_1_34(cluster, namespace, expect):
    fast = quota("fast", {"persistentvolumeclaims": 5}, spec=selecting("VolumeAttributesClass", "In", "fast"))
    if not cluster.follows("volume-attributes-scope"):
        with expect.refused(422, "unsupported scope"):
            namespace.create(fast)
        return
    fast = namespace.start(fast)

    namespace.create(claim("slow", "1Gi", volumeAttributesClassName="slow"))
    stored = namespace.create(claim("fast", "1Gi", volumeAttributesClassName="fast"))

    # In 1.33 the feature is off by default, and the API server drops the claim's class.
    has_class = cluster.follows("volume-attributes-classes") or "volumeAttributesClassName" in stored["spec"]
    expect.now(has(fast, status={"used": {"persistentvolumeclaims": "1" if has_class else "0"}}))


@behaviour("QUO-25")
def test_a_limited_class_is_usable_only_where_a_quota_covers_it(cluster, namespace, expect):
    if LIMITED_CLASS not in str(cluster.admission_configuration):
        raise Unsupported(f"the API server is not known to list {LIMITED_CLASS} under limitedResources")
    limited = cluster.priority_class(HIGH, name=LIMITED_CLASS)

    with expect.refused(500, "insufficient quota to match these scopes"):
        namespace.create(asking("uncovered", priority=limited))

    covering = namespace.start(
        quota("covering", {"pods": 1}, spec=selecting("PriorityClass", "In", LIMITED_CLASS))
    )
    with expect.accepted():
        namespace.create(asking("covered", priority=limited))
    expect_used(expect, covering, {"pods": "1"})
