"""Stopping a webhook's replicas, and bringing them back even if it keeps them out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from harness.cluster import Cluster
from harness.expect import Condition, Expect, ExpectationFailed, Observation
from harness.expect.objects import that
from harness.expect.pods import pods_of
from harness.faults.fault import confirm, injected
from harness.history import State
from harness.kube import ApiError, Json
from harness.kube.objects import condition_of, name_of, namespace_of
from harness.kube.pods import is_finished, is_ready
from harness.undo import Patch
from harness.webhooks.program import Program

_RETURN_SECONDS = 120


@dataclass
class Outage:
    lockout: str | None = None  # filled in when the block ends


@contextmanager
def outage(
    cluster: Cluster,
    workloads: Sequence[Json],
    program: Program | None,
    configurations: Callable[[], list[Json]],
) -> Iterator[Outage]:
    """Beside a program, the workloads' pods never run: it is enough that they are admitted."""
    __tracebackhide__ = True
    result, expect = Outage(), Expect(cluster.recorder)
    undo = [
        Patch(one["kind"], name_of(one), {"spec": {"replicas": one["spec"]["replicas"]}}, namespace_of(one))
        for one in workloads
    ]

    def come_back(*, fail_fast: bool) -> None:
        for step in undo:
            step.perform(cluster.running, cluster.api)
        for one in workloads:
            back = _is_back(one, bool if program else is_ready, fail_fast=fail_fast)
            expect.eventually(back, within=_RETURN_SECONDS)

    with injected(cluster, "webhook stop", ", ".join(map(name_of, workloads)) or "its program", undo=undo):
        try:
            scale_to_zero(cluster, workloads)
            if program:
                program.stop()
            yield result
        finally:
            try:
                come_back(fail_fast=True)
            except (ApiError, ExpectationFailed) as error:
                if not (closed := [one for one in configurations() if one != _fail_open(one)]):
                    raise
                restore = (Patch(one["kind"], name_of(one), {"webhooks": one["webhooks"]}) for one in closed)
                with cluster.journal.undoing(*restore):
                    for one in closed:
                        cluster.api.patch(one, {"webhooks": _fail_open(one)["webhooks"]})
                    expect.retrying("the webhook fails open", lambda: _accepted(expect, come_back), within=30)
                result.lockout = " ".join(str(error).splitlines()[:2]).rpartition(" saw  ")[2].strip()
            finally:
                if program:
                    program.stop()
                    program.start()


def scale_to_zero(cluster: Cluster, workloads: Sequence[Json]) -> None:
    """Old pods must be gone altogether, since the API server keeps its connections to them open."""

    def are_gone(state: State) -> bool:
        pods = (pod for one in workloads for pod in pods_of(state, one))
        return all(map(is_finished, pods)) and not any(_refusal(state, one) for one in workloads)

    for one in workloads:
        cluster.api.patch(one, {"spec": {"replicas": 0}})
    confirm(cluster, that("the webhook's pods are gone", are_gone, *workloads))


def _accepted(expect: Expect, come_back: Callable[..., None]) -> None:
    with expect.accepted():
        come_back(fail_fast=False)


def _is_back(workload: Json, counts: Callable[[Json], bool], *, fail_fast: bool) -> Condition:
    wanted = workload["spec"]["replicas"]

    def observe(state: State) -> Observation:
        back = sum(counts(pod) and not is_finished(pod) for pod in pods_of(state, workload))
        refusal = _refusal(state, workload)
        saw = f"{back} of {wanted} pods came back" + (f": {refusal}" if refusal else "")
        return Observation(back >= wanted, saw, impossible=fail_fast and bool(refusal) and not back)

    return Condition(f"the pods of {name_of(workload)} come back", observe, (workload,))


def _refusal(state: State, workload: Json) -> str | None:
    seen = state.last_seen(workload) if workload["kind"] == "Deployment" else None
    message = str(condition_of(seen or {}, "ReplicaFailure").get("message", ""))
    return message if "failed calling webhook" in message else None


def _fail_open(configuration: Json) -> Json:
    return configuration | {
        "webhooks": [one | {"failurePolicy": "Ignore"} for one in configuration["webhooks"]]
    }
