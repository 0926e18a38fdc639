"""From what a container really uses, through Prometheus and the producer, to the next pod."""

import json

import pytest

from harness import (
    SetupFailed,
    behaviour,
    burn_cpu,
    gone,
    has,
    hold_memory,
    needs,
    parse_quantity,
    pod,
    untouched,
)
from harness.subjects.podscaler import STRICTLY_SCALED, monitoring
from suites.failures import mebibytes
from suites.objects import dig, uid_of, with_volume

from .caches import FAMILIES, METRICS, step_labels
from .scaler import require_resources
from .workloads import PROW_JOB, resources_of, step

pytestmark = [pytest.mark.conformance, needs("kubelet", "cluster-wide")]

HELD = 60 * 2**20
ASKED = {"memory": "20Mi"}


def await_samples(expect, prometheus, what, query, bound="", series=1):
    """The producer's window ends a moment ago, so the samples must be a little older than that."""

    def recorded():
        found = len(prometheus.values(f"min_over_time(({query} {bound})[1s:1s] offset 2s)"))
        assert found == series, f"{found} of {series} series {bound}, of {prometheus.values(query)}"

    try:
        expect.retrying(f"Prometheus has {what}", recorded, within=90)
    except AssertionError as error:
        raise SetupFailed(f"there is nothing for the producer to find in {query}\n{error}") from None


def start_killed_once(namespace, expect, node):
    """A pod whose last state is a kill, and stays so. A crash loop would hide it for seconds at a time.

    The kubelet does not promise a last state (kubernetes#101044): its collector may remove the dead container
    just as the next one starts. Such a pod has nothing for the producer to find, so another takes its place.
    """
    hog = with_volume(step("killed", limits={"memory": "24Mi"}, does=[hold_memory("64Mi")], on=node))
    first_time = 'mkdir /scratch/ran || set --; exec /stress "$@"'
    hog["spec"]["containers"][0]["command"] = ["sh", "-c", first_time, "sh"]
    for _ in range(3):
        made = namespace.create(hog)
        again = has(made, status={"containerStatuses": [{"restartCount": 1, "ready": True}]})
        (status,) = expect.eventually(again, within=90).last_seen(made)["status"]["containerStatuses"]
        if dig(status, "lastState", "terminated", "reason") == "OOMKilled":
            return
        namespace.delete(made)
        expect.eventually(gone(made))
    raise SetupFailed(
        f"the kubelet does not report a kill as a container's last state: {status['lastState']}"
    )


@behaviour("PS-1", "PS-17", "PS-22", "PS-29", "PS-33")
def test_the_next_pod_of_a_workload_gets_what_the_last_one_used_and_that_one_is_untouched(
    scaler, cluster, expect
):
    namespace, node = cluster.namespace("loop", labels=STRICTLY_SCALED), cluster.node()
    scaler.installation.settle()
    first = namespace.start(step("learner", requests=ASKED, does=[hold_memory(HELD)], on=node))
    kubelet = cluster.kubelet(node)

    def holds_its_memory():
        assert kubelet.usage().pods.get(uid_of(first), {}).get("memory", 0) >= HELD, "not yet"

    expect.retrying("the pod holds its memory", holds_its_memory, within=60)
    working_set = f'{METRICS["memory"]}{{namespace="{namespace.name}",container="main"}}'
    with monitoring(cluster, [node]) as prometheus:
        await_samples(expect, prometheus, "the pod's memory", working_set, f">= {HELD}")
        await_samples(expect, prometheus, "its labels", f'kube_pod_labels{{namespace="{namespace.name}"}}')
        cache = prometheus.produce()
        (most,) = prometheus.values(f"max_over_time({working_set}[10m])")

    # The original keeps only the family that it happens to read last (PS-55), so each gets the steps' file.
    steps = cache.get(f"steps/{METRICS['memory']}.json", "{}")
    scaler.run_with(cache=cache | {f"{family}/{METRICS['memory']}.json": steps for family in FAMILIES})

    given = parse_quantity(resources_of(scaler.admit(step("learner", requests=ASKED)))["requests"]["memory"])
    # A bin is 1e6 bytes wide here, and the buffer is a fifth.
    least, greatest = 1.2 * (HELD - 1e6), 1.2 * (most + 1e6)
    assert least <= given <= greatest, (
        f"expected {mebibytes(least)} to {mebibytes(greatest)} after a use of {mebibytes(most)}, "
        f"saw {mebibytes(given)}"
    )
    updated = namespace.patch(first, {"metadata": {"labels": {"updated": "true"}}})
    require_resources("the running pod", resources_of(updated), {"requests": ASKED})
    expect.now(untouched(first))


@pytest.mark.bundled_pod_scaler  # an image replaces the webhook alone
@behaviour("PS-17", "PS-18", "PS-48")
def test_the_producer_files_each_family_apart_and_escalates_the_killed_and_the_throttled(
    cluster, namespace, expect
):
    node = cluster.node()
    plain = {name: value for name, value in step_labels("acme").items() if not name.endswith(".step")}
    job = PROW_JOB | {"prow.k8s.io/job": "pull-lint"}
    # A container is throttled only if it could have had more than its limit, even on a busy machine.
    namespace.create(step("throttled", limits={"cpu": "20m"}, does=[burn_cpu(seconds=1200)], on=node))
    for name, labels in (("job", job), ("plain", plain), ("other", {})):
        namespace.create(pod(name, labels=labels, does=[hold_memory("8Mi")], on=node))
    start_killed_once(namespace, expect, node)

    here = f'namespace="{namespace.name}",container="main"'
    throttled, periods = (
        f"rate(container_cpu_cfs_{n}_total{{{here}}}[1h])" for n in ("throttled_periods", "periods")
    )
    holding = f'{METRICS["memory"]}{{{here},pod=~"job|plain|other"}}'
    killed = f'kube_pod_container_status_last_terminated_reason{{{here},reason="OOMKilled"}}'
    with monitoring(cluster, [node]) as prometheus:
        await_samples(expect, prometheus, "the memory of three pods", holding, "> 8e6", series=3)
        await_samples(expect, prometheus, "a kill", killed)
        await_samples(expect, prometheus, "throttling", f"{throttled} / {periods}", "> 0.5")
        cache = {path: json.loads(text) for path, text in prometheus.produce().items()}

    def filed(family, resource):
        keys = map(json.loads, cache[f"{family}/{METRICS[resource]}.json"]["data_by_meta_data"])
        return {(key["target"], key["pod"]) for key in keys} - {("unit", "killed")}

    expect.equal("the Prow jobs", filed("prowjobs", "memory"), {("lint", "")})
    expect.equal("the other CI pods", filed("pods", "memory"), {("unit", "plain")})
    expect.equal("the steps", filed("steps", "cpu"), {("unit", "throttled")})
    # The step uses too little memory to be filed for that, wherever it is.
    homes = [family for family in FAMILIES if ("unit", "throttled") in filed(family, "cpu")]
    expect.equal("the families that have the step", homes, ["steps"])
    escalated = {"step/killed-main": {"memory_level": 1}, "step/throttled-main": {"cpu_level": 1}}
    expect.equal("the escalations", cache["escalations/v1.json"], escalated)
