"""The installation with the flags of production, when it is well and when it is not."""

import re

import pytest

from harness import behaviour, container, needs
from harness.subjects.podscaler import PRODUCTION_FLAGS
from suites.objects import dig, is_ready, name_of

from .caches import METRICS
from .scaler import require_resources
from .workloads import CACHE, HUNGRY_CPU, HUNGRY_MEMORY, MEASURED, OPT_OUT, resources_of, step

pytestmark = [pytest.mark.conformance, needs("kubelet", "cluster-wide")]

STALE_FLAG = re.compile(r"--?(.*-dry-run|authoritative-(cpu|memory)(-max-reduction-percent)?)(=|$)")
ASKED = {"cpu": "1", "memory": "1Gi"}
RAISED = {"cpu": HUNGRY_CPU, "memory": HUNGRY_MEMORY}


def hungry():
    return step("hungry", requests=ASKED, labels={MEASURED: "false"})


@pytest.fixture
def production(scaler):
    scaler.run_with(*PRODUCTION_FLAGS)
    return scaler.installation


def replicas(installation):
    """As the API server has them: a history holds no arguments."""
    return installation.cluster.api.list("Pod", installation.namespace.name)


@behaviour("PS-3", "PS-53", "PS-54")
def test_two_ready_replicas_run_the_expected_image_with_no_stale_flag(scaler, production):
    pods = replicas(production)
    containers = [pod["spec"]["containers"][0] for pod in pods]

    scaler.expect.equal("readiness", list(map(is_ready, pods)), [True, True])
    scaler.expect.equal(
        "restarts", [pod["status"]["containerStatuses"][0]["restartCount"] for pod in pods], [0, 0]
    )
    scaler.expect.equal("images", {container["image"] for container in containers}, {production.image.name})
    scaler.expect.equal(
        "stale flags", {a for one in containers for a in one["args"] if STALE_FLAG.match(a)}, set()
    )
    scaler.expect.equal(
        "their own opt-out", {pod["metadata"]["annotations"][OPT_OUT] for pod in pods}, {"false"}
    )


def served(installation, port, path):
    """Each replica's answer."""
    pods = f"/api/v1/namespaces/{installation.namespace.name}/pods"
    with installation.expect.accepted():
        return [
            installation.cluster.api.text(f"{pods}/{name_of(pod)}:{port}/proxy{path}")
            for pod in installation.pods()
        ]


def total(installation, metric):
    metrics = "".join(served(installation, 9090, "/metrics"))
    return sum(map(float, re.findall(rf"^{metric}{{.*}} (\S+)", metrics, re.M)))


@behaviour("PS-4", "PS-50")
def test_the_replicas_serve_health_and_count_their_admissions(scaler, production):
    admissions = "controller_runtime_webhook_requests_total"
    before = total(production, admissions)

    scaler.admit(hungry())

    assert total(production, admissions) > before, "the count of admissions did not rise"
    for path in ("/healthz", "/healthz/ready"):
        scaler.expect.equal(path, set(served(production, 8081, path)), {"OK"})


@pytest.mark.bundled_pod_scaler
@behaviour("PS-62")
def test_the_bundled_webhook_counts_a_stop_at_tenfold_itself(scaler, production):
    stops = "pod_scaler_admission_high_determined_resource"
    before = total(production, stops)

    scaler.gives(hungry(), requests=RAISED)
    starved = step("hungry", requests={"memory": "100Mi"}, labels={MEASURED: "false"})
    scaler.gives(starved, requests={"memory": "1000Mi"})

    scaler.expect.equal("the rise in the count of stops", total(production, stops) - before, 1)


@behaviour("PS-43")
def test_some_pods_are_drawn_to_be_measured_and_most_are_not(scaler, production):
    """At one in ten, 150 draws give from 1 to 45 in all but one run in seven million."""
    labels = [scaler.admit(step("any"))["metadata"]["labels"].get(MEASURED) for _ in range(150)]

    scaler.expect.equal("the labels given", set(labels), {"true", "false"})
    assert labels.count("true") <= 45, f"{labels.count('true')} of 150 pods were measured"


@behaviour("PS-45")
def test_a_boost_raises_the_limit_of_a_container_that_requests_no_cpu(scaler, production):
    idle = container("idle", requests={"cpu": "0"}, limits={"cpu": "2"})
    pair = {"containers": [idle, container("busy", requests={"cpu": "1"})]}

    scaler.gives(
        step("pair", labels={MEASURED: "true"}, spec=pair), requests={"cpu": "0"}, limits={"cpu": "3"}
    )


@behaviour("PS-54")
def test_a_removed_flag_makes_new_replicas_crash_loop_while_the_old_ones_serve(scaler, production, request):
    def crash_looping():
        for pod in replicas(production):
            for status in dig(pod, "status", "containerStatuses") or ():
                if status["restartCount"] and (ended := dig(status, "lastState", "terminated")):
                    return pod, ended
        raise AssertionError("no replica has been restarted")

    def names_the_flag(pod):
        """A termination message holds only the log's end, and the original goes on to list every flag."""
        with scaler.expect.accepted():
            first = production.cluster.api.logs(pod, previous=True).partition("\n")[0]
        assert first == "flag provided but not defined: -authoritative-cpu-dry-run", first

    request.addfinalizer(lambda: production.apply(PRODUCTION_FLAGS, CACHE))
    production.apply([*PRODUCTION_FLAGS, "--authoritative-cpu-dry-run=true"], CACHE)

    replica, ended = scaler.expect.retrying("a new replica crash-loops", crash_looping, within=90)
    scaler.expect.equal("its exit status", ended["exitCode"], 2)
    scaler.expect.retrying("it names the flag", lambda: names_the_flag(replica), within=30)
    scaler.gives(hungry(), requests=RAISED)


@behaviour("PS-2")
def test_an_outage_lets_pods_through_unscaled(scaler, production):
    def admitted():
        with scaler.expect.accepted():
            return resources_of(production.scaled.create(hungry(), dry_run=True))

    require_resources("a pod before the outage", admitted(), {"requests": RAISED})
    with production.stopped():
        require_resources("a pod during it", admitted(), {"requests": ASKED})


@behaviour("PS-28")
def test_a_file_that_cannot_be_parsed_costs_only_its_own_history(scaler):
    cut_short = {path: text[:100] for path, text in CACHE.items() if METRICS["cpu"] in path}

    scaler.run_with(*PRODUCTION_FLAGS, cache=CACHE | cut_short)

    scaler.gives(hungry(), requests=ASKED | {"memory": HUNGRY_MEMORY})
