"""Rules that no recorded case shows, with the default flags."""

import pytest

from harness import behaviour, needs

from .scaler import require_resources
from .workloads import HUNGRY_CPU, HUNGRY_MEMORY, MODEST_MEMORY, OPT_OUT, resources_of, step

pytestmark = [pytest.mark.conformance, needs("kubelet", "cluster-wide")]

ASKED = {"cpu": "1", "memory": "1Gi"}
RAISED = {"cpu": HUNGRY_CPU, "memory": HUNGRY_MEMORY}


@pytest.fixture(autouse=True)
def default_flags(scaler):
    scaler.run_with()


@behaviour("PS-1")
def test_only_pods_of_a_labelled_namespace_are_scaled(scaler):
    labelled, unlabelled = scaler.installation.scaled, scaler.installation.namespace

    inside, outside = (
        one.create(step("hungry", requests=ASKED), dry_run=True) for one in (labelled, unlabelled)
    )

    require_resources("the pod inside", resources_of(inside), {"requests": RAISED})
    require_resources("the pod outside", resources_of(outside), {"requests": ASKED})


@behaviour("PS-5", "PS-42")
def test_nothing_but_cpu_and_memory_is_changed(scaler):
    others = {"ephemeral-storage": "900Gi", "example.com/widgets": "64"}
    spec = {"hostname": "kept", "schedulingGates": [{"name": "example.com/kept"}]}

    admitted = scaler.gives(
        step("hungry", requests=ASKED | others, limits=others, spec=spec),
        requests=RAISED | others,
        limits=others,
    )

    scaler.expect.equal("the rest of the spec", {name: admitted["spec"].get(name) for name in spec}, spec)


@behaviour("PS-7")
def test_every_spelling_of_the_opt_out_is_understood(scaler):
    for spellings, requests in (("false False FALSE f F 0", ASKED), ("true True TRUE t T 1", RAISED)):
        for spelling in spellings.split():
            scaler.gives(step("hungry", requests=ASKED, annotations={OPT_OUT: spelling}), requests=requests)


@behaviour("PS-12")
@pytest.mark.parametrize("part", ["org", "repo", "branch", "variant", "target", "step"])
def test_history_is_not_borrowed_from_a_workload_that_differs_in_one_part(scaler, part):
    scaler.gives(
        step("hungry", requests=ASKED, labels={f"ci.openshift.io/metadata.{part}": "other"}), requests=ASKED
    )


@behaviour("PS-13")
def test_a_pod_of_another_name_is_another_workload(scaler):
    scaler.gives(step("hungry-2", requests=ASKED), requests=ASKED)


@behaviour("PS-26")
def test_a_corrupt_cache_is_repaired_and_what_is_sound_in_it_is_used(scaler):
    scaler.gives(step("corrupt", requests={"memory": "100Mi"}), requests={"memory": MODEST_MEMORY})

    repair = {"corrupt_values": 3, "orphan_refs": 3, "histograms": 0, "meta_keys": 0}
    logged = [entry for entry in scaler.installation.log() if "removed_corrupt_values" in entry]
    for entry in logged or [{}]:
        scaler.expect.equal(
            "what a repair logs", {name: entry.get(f"removed_{name}") for name in repair}, repair
        )


@behaviour("PS-37")
def test_by_default_a_generous_request_is_not_lowered(scaler):
    generous = {"cpu": "4", "memory": "4Gi"}
    scaler.gives(step("modest", requests=generous), requests=generous)


@behaviour("PS-47")
@pytest.mark.parametrize(("cpu", "priority"), [("7999m", 0), ("8", 1_000_000_000)])
def test_eight_cores_get_a_priority_that_never_preempts(scaler, cpu, priority):
    spec = scaler.gives(step("large", requests={"cpu": cpu}), requests={"cpu": cpu})["spec"]

    scaler.expect.equal("the priority", spec["priority"], priority)
    scaler.expect.equal("whether it never preempts", spec["preemptionPolicy"] == "Never", priority > 0)
