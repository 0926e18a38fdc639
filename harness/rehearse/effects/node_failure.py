"""An outage as it really goes. The control plane's timers run for minutes, so their effects are played."""

import time
from collections.abc import Sequence
from itertools import groupby

from harness.kube import Json
from harness.kube.nodes import UNREACHABLE_TAINT, is_unreachable, taints_of
from harness.kube.objects import is_terminating, name_of, namespace_of
from harness.kube.pods import TAINT_EVICTION
from harness.model.node_filters import tolerated_for
from harness.providers.sim.status import disruption_patch, timestamp
from harness.rehearse.context import StepContext
from harness.rehearse.effects.failure_findings import Failure
from harness.rehearse.simulation.bookkeeping import SHORTEST_GRACE

_LONG_AGO_SECONDS = 3600  # a Job's back-off counts from when its pod stopped being Ready


def fail_nodes(context: StepContext, nodes: Sequence[Json], zone: str = "") -> None:
    nodes = [node for node in nodes if not is_unreachable(node)]
    if not nodes:
        context._idle("no such node is running")
        return
    connection = context._connection
    failure = Failure(context, nodes, zone)
    context._judge.reviews.append(failure.review)
    for node in nodes:
        context._settler.kubelets.fail(node)
    since = timestamp(time.time() - _LONG_AGO_SECONDS)
    unready = {"status": {"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": since}]}}
    connection.each(
        lambda pod: connection.patch_if_there(pod, unready, subresource="status"), context._pods_on(nodes)
    )
    # With every node silent, the control plane suspects its own network and evicts nothing.
    evicting = not all(map(is_unreachable, context.all("Node")))
    for node in nodes:
        _taint(context, node, evicting=evicting)
    context.settle()
    if evicting:
        _evict(context, nodes)
        _release_quota(context, nodes)
    failure.report_unreplaced()
    context.assume("A failed node stays in the API and never returns. Use --lose for one that is deleted.")


def _taint(context: StepContext, node: Json, *, evicting: bool) -> None:
    """The controller sets NoSchedule at once, but NoExecute only on one node each ten seconds."""

    def taints() -> list[Json]:
        return taints_of(context._view.current(node) or node)

    def effects() -> list[str]:
        return [taint["effect"] for taint in taints() if taint["key"] == UNREACHABLE_TAINT["key"]]

    context._connection.until(f"{name_of(node)} to be tainted", lambda: "NoSchedule" in effects())
    if evicting and "NoExecute" not in effects():
        context._connection.patch(node, {"spec": {"taints": [*taints(), UNREACHABLE_TAINT]}})


def _evict(context: StepContext, nodes: Sequence[Json]) -> None:
    """In the order in which their tolerations run out."""
    staying = (pod for pod in context._pods_on(nodes) if not is_terminating(pod))
    timed = [(tolerated_for(pod["spec"], UNREACHABLE_TAINT), pod) for pod in staying]
    due = sorted(((seconds, pod) for seconds, pod in timed if seconds is not None), key=lambda each: each[0])
    for _, group in groupby(due, key=lambda each: each[0]):
        for _, pod in group:
            context._connection.patch_if_there(pod, disruption_patch(TAINT_EVICTION), subresource="status")
            context.delete(pod)
        context.settle()


def _release_quota(context: StepContext, nodes: Sequence[Json]) -> None:
    """A quota stops charging for a pod whose grace period is over, so cut that short."""
    limited = set(map(namespace_of, context.all("ResourceQuota")))
    held = [pod for pod in context._pods_on(nodes) if is_terminating(pod) and namespace_of(pod) in limited]
    if not held:
        return
    for pod in held:
        context._connection.api.delete(pod, grace=SHORTEST_GRACE, missing_ok=True)
    context._connection.recorder.catch_up()
    context.settle()
