"""What a LimitRange refuses."""

import pytest

from harness import behaviour, container, has, limit_range, pod, untouched
from suites.quota.steps import claim
from suites.rewriting import needs_exact_requests

pytestmark = pytest.mark.conformance


def sized(name, request=None, limit=None, **options):
    sides = {
        side: {"cpu": cpu} for side, cpu in (("requests", request), ("limits", limit)) if cpu is not None
    }
    return pod(name, parked=True, **sides, **options)


@behaviour("LIM-6")
@needs_exact_requests
def test_a_container_below_the_minimum_is_refused(namespace, expect):
    namespace.start(limit_range("bounds", minimum={"cpu": "200m"}))

    with expect.refused(403, "minimum cpu usage per Container is 200m, but request is 199m"):
        namespace.create(sized("under", "199m"))
    with expect.accepted():
        namespace.create(sized("exact", "200m"))


@behaviour("LIM-7")
@needs_exact_requests
def test_a_container_above_the_maximum_is_refused(cluster, namespace, expect):
    namespace.start(limit_range("bounds", maximum={"cpu": "800m"}))
    too_much = "maximum cpu usage per Container is 800m, but limit is 801m"

    with expect.refused(403, too_much):
        namespace.create(sized("over", "100m", "801m"))
    with expect.accepted():
        exact = namespace.create(sized("exact", "100m", "800m"))
    if cluster.follows("in-place-resize"):
        growth = {"spec": {"containers": [{"name": "main", "resources": {"limits": {"cpu": "801m"}}}]}}
        with expect.refused(403, too_much):
            namespace.patch(exact, growth, subresource="resize", style="strategic")


@behaviour("LIM-8")
@needs_exact_requests
def test_limit_over_request_may_reach_the_ratio_but_not_pass_it(namespace, expect):
    namespace.start(limit_range("bounds", max_ratio={"cpu": 2}))
    rule = "cpu max limit to request ratio per Container is 2"

    with expect.accepted():
        namespace.create(sized("exact", "100m", "200m"))
    with expect.refused(403, rule, "provided ratio is 2.01"):
        namespace.create(sized("over", "100m", "201m"))
    with expect.refused(403, rule, "no limit is specified"):
        namespace.create(sized("no-limit", "100m"))
    with expect.refused(403, rule, "no request is specified"):
        namespace.create(sized("no-request", "0", "200m"))


@behaviour("LIM-9")
@needs_exact_requests
def test_a_pod_entry_bounds_the_total_over_containers_and_carries_no_defaults(namespace, expect):
    def pair(name, first, second):
        both = [container("first", limits=first), container("second", limits=second)]
        return pod(name, parked=True, spec={"containers": both})

    namespace.start(limit_range("bounds", per="Pod", maximum={"cpu": 1}))

    with expect.refused(403, "maximum cpu usage per Pod is 1, but limit is 1200m"):
        namespace.create(pair("over", {"cpu": "600m"}, {"cpu": "600m"}))
    with expect.refused(403, "maximum cpu usage per Pod", "No limit is specified"):
        namespace.create(pair("unlimited", None, None))
    with expect.accepted():
        namespace.create(pair("half-limited", {"cpu": "600m"}, None))
    with expect.refused(422, "may not be specified when `type` is 'Pod'"):
        namespace.create(limit_range("defaults", per="Pod", default_limit={"cpu": 1}))


@behaviour("LIM-10")
def test_a_claim_entry_bounds_requested_storage(namespace, expect):
    bounds = {"minimum": {"storage": "1Gi"}, "maximum": {"storage": "2Gi"}}
    namespace.start(limit_range("bounds", per="PersistentVolumeClaim", **bounds))

    with expect.refused(403, "minimum storage usage per PersistentVolumeClaim is 1Gi"):
        namespace.create(claim("small", "500Mi"))
    with expect.refused(403, "maximum storage usage per PersistentVolumeClaim is 2Gi"):
        namespace.create(claim("large", "3Gi"))
    with expect.accepted():
        namespace.create(claim("exact", "2Gi"))


@behaviour("LIM-12")
@needs_exact_requests
def test_adding_editing_or_deleting_a_range_affects_later_pods_only(namespace, expect):
    def is_refused(cpu):
        with expect.refused(403, "maximum cpu usage per Container"):
            namespace.create(sized("later", cpu, cpu), dry_run=True)

    def is_accepted(cpu):
        with expect.accepted():
            namespace.create(sized("later", cpu, cpu), dry_run=True)

    older = namespace.create(sized("older", "2", "2"))
    with expect.throughout(
        untouched(older) & has(older, spec={"containers": [{"resources": {"limits": {"cpu": "2"}}}]})
    ):
        bounds = namespace.create(limit_range("bounds", maximum={"cpu": 1}))
        expect.retrying("a pod like the older one is refused", lambda: is_refused("2"))
        with expect.accepted():
            namespace.patch(older, {"metadata": {"labels": {"edited": "yes"}}})

        namespace.patch(bounds, {"spec": limit_range("bounds", maximum={"cpu": 3})["spec"]})
        expect.retrying("the relaxed range admits it", lambda: is_accepted("2"))
        is_refused("4")
        namespace.delete(bounds)
        # Admission may remember a direct look-up for 30 s.
        expect.retrying("with no range, any size is admitted", lambda: is_accepted("4"), within=45)
