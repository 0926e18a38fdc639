"""How many pods a scenario may come to have, the limits on that, and nodes that fit them."""

from collections.abc import Mapping, Sequence
from typing import Any

from harness.kube.objects import Ref, dig
from harness.rehearse.findings import Report
from harness.rehearse.inputs.adaptation import autoscaler_bounds
from harness.rehearse.inputs.manifest import WORKLOADS, Bundle, Manifest
from harness.rehearse.node_sizing import fitting_pools
from harness.rehearse.nodes import Pool
from harness.rehearse.scenario import Scenario, Script
from harness.rehearse.simulation.settling import MAX_PLAYED as MAX_PLAYED

MAX_PODS = 100_000  # with ballast


def most_pods(bundles: Sequence[Bundle], script: Script, limit: int = MAX_PLAYED) -> dict[Manifest, int]:
    """Each version of each workload that a user wrote, with the most pods that it may come to have."""
    workloads = [manifest for bundle in bundles for manifest in bundle.of(*WORKLOADS)]
    known = {manifest.ref for manifest in workloads}
    written = [manifest for manifest in workloads if manifest.owner_ref not in known]
    specs = [(each.ref, dig(each.spec, "jobTemplate", "spec") or each.spec) for each in written]
    counts: list[tuple[Ref, Any]] = [
        (ref, spec.get("replicas", spec.get("parallelism", 1))) for ref, spec in specs
    ]
    counts += [(ref, count) for step, _ in script for ref, count in step._replicas.items() if ref in known]
    for bundle in bundles:
        counts += [
            (ref, ceiling if any(step._reaches_maximum(ref) for step, _ in script) else floor)
            for ref, (floor, ceiling) in autoscaler_bounds(bundle).items()
            if ref in known
        ]
    most = dict(sorted(counts, key=lambda pair: pair[1]))
    _refuse_past(limit, most, written)
    return {manifest: most[manifest.ref] for manifest in written}


def written_pods(scenario: Scenario, limit: int, why: str = "") -> int:
    """A quick count, of manifests that have not been validated."""
    start, counts = scenario.start, {}
    written = [each for each in start.of(*WORKLOADS) if not each.owner]
    for each in written:
        replicas = dig(each.body, "spec", "replicas")
        counts[each.ref] = replicas if type(replicas) is int and 0 <= replicas < 2**31 else 1
    _refuse_past(limit, counts, written, why)
    floors = (dig(each.body, "spec", "minReplicas") for each in start.of("HorizontalPodAutoscaler"))
    return max(sum(counts.values()), sum(each for each in floors if type(each) is int))


def pools_to_fit(scenarios: Sequence[Scenario], report: Report) -> list[Pool]:
    """For validated scenarios that give no nodes."""
    report.assume("No nodes were given, so they are made to fit and capacity is never short. Use --nodes.")
    sizes = {
        key: n for each in scenarios for key, n in most_pods(each.bundles, each.script, MAX_PODS).items()
    }
    ranges = [one.body for each in scenarios for bundle in each.bundles for one in bundle.of("LimitRange")]
    return fitting_pools([(manifest.body, size) for manifest, size in sizes.items()], ranges)


def _refuse_past(limit: int, pods: Mapping[Ref, int], written: Sequence[Manifest], why: str = "") -> None:
    if (asked := sum(pods.values())) > limit:
        largest = max(written, key=lambda manifest: pods[manifest.ref])
        held = f"{limit:,} pods{' besides ballast' * (limit < MAX_PODS)}"
        problem = f"a rehearsal can hold {held}, and this asks for {asked:,}; {largest.ref} has the most"
        raise largest.document.error(f"{problem}. {why}" if why else problem)
