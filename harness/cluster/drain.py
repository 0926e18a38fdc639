"""Emptying a node through the Eviction API, asking again only when something has changed."""

import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from harness.clock import scaled
from harness.expect.failure import ExpectationFailed, surroundings
from harness.history.recorder import Recorder
from harness.kube.api import Api
from harness.kube.nodes import CORDON_TAINT
from harness.kube.objects import Json, controller_of, dig, is_terminating, name_of, namespace_of, uid_of
from harness.kube.pods import node_of, stem_of
from harness.kube.transport import ApiError, is_by_budget
from harness.model.node_filters import tolerates

_ASK_AGAIN_SECONDS = 2  # the API server judges from a cache, which may trail our own watch


def evict(
    api: Api, recorder: Recorder, pod: Json, *, grace: int | None = None, dry_run: bool = False
) -> None:
    """One call, whose answer goes into the history."""

    def note(status: int, **more: bool) -> None:
        if not dry_run:
            where = {"pod": uid_of(pod), "name": name_of(pod), "namespace": namespace_of(pod)}
            recorder.note("eviction", {**where, "status": status, **more})

    # A budget may be measured against the owner's replicas, and these kinds are not recorded unasked.
    if (kind := dig(controller_of(pod), "kind")) in ("StatefulSet", "ReplicationController"):
        recorder.include(kind)
    try:
        api.evict(pod, grace=grace, dry_run=dry_run)
    except ApiError as error:
        note(error.status, by_budget=is_by_budget(error))
        raise
    note(201)


def is_drainable(pod: Json) -> bool:
    """Like kubectl, a drain leaves the mirrors of static pods, and the pods of built-in DaemonSets."""
    owner = controller_of(pod) or {}
    mirrored = dig(pod, "metadata", "annotations", "kubernetes.io/config.mirror")
    return not mirrored and (owner.get("apiVersion"), owner.get("kind")) != ("apps/v1", "DaemonSet")


class Round(NamedTuple):
    evicted: list[Json]
    refused: list[tuple[Json, ApiError]]


def evict_in_rounds(
    api: Api, recorder: Recorder, pods: Callable[[], Iterable[Json]], go_on: Callable[[Round], bool]
) -> list[tuple[Json, ApiError]]:
    """The one drain: ask for each of `pods()` that must leave, while `go_on`. Returns the last refusals."""
    __tracebackhide__ = True
    granted: set[str] = set()
    while True:
        answers = Round([], [])
        for pod in sorted(filter(is_drainable, pods()), key=_name_then_age):
            if uid_of(pod) not in granted and not is_terminating(pod):
                try:
                    evict(api, recorder, pod)
                    granted.add(uid_of(pod))
                    answers.evicted.append(pod)
                except ApiError as error:
                    answers.refused.append((pod, error))
        if not go_on(answers):
            return answers.refused


def _name_then_age(pod: Json) -> tuple[str, ...]:
    return stem_of(pod), namespace_of(pod) or "", dig(pod, "status", "startTime") or ""


def drain(api: Api, recorder: Recorder, node: Json, *, within: float = 120) -> None:
    """Evict a cordoned node's pods and wait until they are gone, pausing wherever a budget says to."""
    __tracebackhide__ = True
    recorder.catch_up()
    deadline = time.monotonic() + scaled(within)
    with recorder.step(f"drain {name_of(node)}"), recorder.follow() as cursor:
        at_first = set(map(uid_of, cursor.state.all("Pod")))

        def remaining() -> list[Json]:
            """As with kubectl, a pod that tolerates the cordon may come back."""
            here = (
                pod for pod in cursor.state.all("Pod") if node_of(pod) == name_of(node) and is_drainable(pod)
            )
            return [
                pod for pod in here if uid_of(pod) in at_first or not tolerates(pod["spec"], CORDON_TAINT)
            ]

        def is_worth_asking() -> bool:
            return "PodDisruptionBudget" in {record.kind for record in cursor.advance()} or not remaining()

        def go_on(last: Round) -> bool:
            __tracebackhide__ = True
            for pod, error in last.refused:
                if not _may_pass(error):
                    raise ExpectationFailed(f"{name_of(pod)} can be evicted", str(error))
            cursor.wait_until(is_worth_asking, min(_ASK_AGAIN_SECONDS, deadline - time.monotonic()))
            return bool(remaining()) and time.monotonic() < deadline

        refusals = {uid_of(pod): error for pod, error in evict_in_rounds(api, recorder, remaining, go_on)}
        if left := remaining():
            reasons = [
                f"{name_of(pod)}: {refusals.get(uid_of(pod), 'still terminating')}" for pod in left[:3]
            ]
            saw = f"after {scaled(within):g}s, {'; '.join(reasons)}"
            raise ExpectationFailed(f"{name_of(node)} is drained", saw, surroundings(cursor.state, left))


def _may_pass(error: ApiError) -> bool:
    """A namespace that is being deleted refuses evictions, and then takes its pods with it."""
    return error.status in (404, 409, 429) or "NamespaceTerminating" in (
        each.get("reason") for each in error.causes
    )
