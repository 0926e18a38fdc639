"""What a LimitRange fills in."""

import pytest

from harness import behaviour, container, has, limit_range, pod, replica_set
from suites.api_verbs import round_trip
from suites.rewriting import needs_exact_requests

pytestmark = pytest.mark.conformance


def resources(admitted, group="containers"):
    return admitted["spec"][group][0]["resources"]


def expect_annotation(expect, admitted, *saying):
    note = admitted["metadata"].get("annotations", {}).get("kubernetes.io/limit-ranger", "")
    missing = [words for words in ("LimitRanger plugin set:", *saying) if words not in note]
    expect.equal(f"what the annotation {note!r} lacks", missing, [])


@behaviour("LIM-1")
def test_limit_ranges_support_every_verb(cluster, expect):
    tighter = limit_range("bounds", per="Pod", maximum={"cpu": 1})["spec"]

    round_trip(cluster, expect, limit_range("bounds", per="Pod", maximum={"cpu": 2}), tighter)


@behaviour("LIM-2")
@needs_exact_requests
def test_the_default_request_goes_into_every_container_and_not_into_the_template(cluster, namespace, expect):
    namespace.start(limit_range("defaults", default_request={"cpu": "500m"}))

    web = namespace.create(replica_set("web", parked=True, spec={"initContainers": [container("init")]}))

    expect.eventually(has(web, status={"replicas": 1}))
    (admitted,) = namespace.pods(web)
    expect.equal("the container's resources", resources(admitted), {"requests": {"cpu": "500m"}})
    expect.equal("the init container's", resources(admitted, "initContainers"), {"requests": {"cpu": "500m"}})
    expect_annotation(
        expect, admitted, "cpu request for container main", "cpu request for init container init"
    )
    expect.equal("the template's", resources(cluster.api.refresh(web)["spec"]["template"]), {})


@behaviour("LIM-3")
@needs_exact_requests
def test_the_default_limit_fills_a_gap_and_replaces_no_stated_value(namespace, expect):
    namespace.start(limit_range("defaults", default_limit={"cpu": "800m", "memory": "64Mi"}))

    web = namespace.create(pod("web", requests={"cpu": "100m"}, limits={"memory": "96Mi"}, parked=True))

    expect.equal("the limits", resources(web)["limits"], {"cpu": "800m", "memory": "96Mi"})
    expect.equal("the CPU request", resources(web)["requests"]["cpu"], "100m")
    expect_annotation(expect, web, "cpu limit for container main")


@behaviour("LIM-4")
@needs_exact_requests
def test_a_container_with_only_a_limit_gets_it_as_its_request_and_not_the_default(namespace, expect):
    namespace.start(limit_range("defaults", default_request={"cpu": "200m"}))

    web = namespace.create(pod("web", limits={"cpu": 1}, parked=True))

    expect.equal("the requests", resources(web)["requests"], {"cpu": "1"})


@behaviour("LIM-5")
def test_a_container_entry_completes_itself_from_its_maximum_or_minimum(namespace, expect):
    stored = namespace.create(limit_range("bounds", maximum={"cpu": 2}, minimum={"memory": "16Mi"}))

    (entry,) = stored["spec"]["limits"]
    expect.equal("default", entry.get("default"), {"cpu": "2"})
    expect.equal("defaultRequest", entry.get("defaultRequest"), {"cpu": "2", "memory": "16Mi"})


@behaviour("LIM-11")
@needs_exact_requests
def test_a_request_above_the_default_limit_makes_the_pod_invalid(namespace, expect):
    namespace.start(limit_range("defaults", default_limit={"cpu": "500m"}))

    with expect.refused(422, "must be less than or equal to cpu limit"):
        namespace.create(pod("web", requests={"cpu": "700m"}, parked=True))
