"""Emptying a node through the Eviction API, asking again only when something has changed."""

import time

from harness.clock import scaled
from harness.expect.failure import ExpectationFailed, surroundings
from harness.history.recorder import Recorder
from harness.kube.api import Api
from harness.kube.objects import Json, controller_of, dig, is_terminating, name_of, namespace_of, uid_of
from harness.kube.pods import node_of
from harness.kube.transport import ApiError

_ASK_AGAIN_SECONDS = 2  # the API server judges from a cache, which may trail our own watch


def evict(
    api: Api, recorder: Recorder, pod: Json, *, grace: int | None = None, dry_run: bool = False
) -> None:
    """One call, whose answer goes into the history."""

    def note(status: int) -> None:
        if not dry_run:
            where = {"pod": uid_of(pod), "name": name_of(pod), "namespace": namespace_of(pod)}
            recorder.note("eviction", {**where, "status": status})

    try:
        api.evict(pod, grace=grace, dry_run=dry_run)
    except ApiError as error:
        note(error.status)
        raise
    note(201)


def is_drainable(pod: Json) -> bool:
    """Like kubectl, a drain leaves the pods of DaemonSets and the mirrors of static pods."""
    mirrored = dig(pod, "metadata", "annotations", "kubernetes.io/config.mirror")
    return not mirrored and dig(controller_of(pod), "kind") != "DaemonSet"


def drain(api: Api, recorder: Recorder, node: Json, *, within: float = 120) -> None:
    """Evict a cordoned node's pods and wait until they are gone, pausing wherever a budget says to."""
    __tracebackhide__ = True
    recorder.catch_up()
    refusals: dict[str, ApiError] = {}
    granted: set[str] = set()
    asked_at = -float(_ASK_AGAIN_SECONDS)
    with recorder.step(f"drain {name_of(node)}"), recorder.follow() as cursor:

        def remaining() -> list[Json]:
            return [
                pod for pod in cursor.state.all("Pod") if node_of(pod) == name_of(node) and is_drainable(pod)
            ]

        def emptied() -> bool:
            nonlocal asked_at
            changed = {record.kind for record in cursor.advance()}
            due = "PodDisruptionBudget" in changed or time.monotonic() - asked_at > _ASK_AGAIN_SECONDS
            for pod in remaining():
                uid = uid_of(pod)
                if uid in granted or is_terminating(pod) or (uid in refusals and not due):
                    continue
                asked_at = time.monotonic()
                try:
                    evict(api, recorder, pod)
                    granted.add(uid)
                except ApiError as error:
                    if error.status not in (404, 409, 429):
                        raise ExpectationFailed(f"{name_of(pod)} can be evicted", str(error)) from None
                    refusals[uid] = error
            return not remaining()

        if not cursor.wait_until(emptied, scaled(within)):
            left = remaining()
            reasons = [
                f"{name_of(pod)}: {'still terminating' if is_terminating(pod) else refusals.get(uid_of(pod))}"
                for pod in left[:3]
            ]
            saw = f"after {scaled(within):g}s, {'; '.join(reasons)}"
            raise ExpectationFailed(f"{name_of(node)} is drained", saw, surroundings(cursor.state, left))
