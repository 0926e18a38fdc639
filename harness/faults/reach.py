"""What a fault must meet to have tested anything. Nothing survives the drain of an empty node."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import NamedTuple

from harness.cluster import Cluster
from harness.cluster.drain import is_drainable
from harness.errors import Inconclusive
from harness.history import State
from harness.kube.objects import Json, is_terminating, name_of, namespace_of
from harness.kube.pods import is_finished, node_of

_KINDS_OF_WORK = ("Deployment", "ReplicaSet", "PodDisruptionBudget", "ResourceQuota", "LimitRange")


class Reach(NamedTuple):
    is_met: Callable[[State], bool]  # at any moment while the fault is in force
    otherwise: str


@contextmanager
def noting_reach(cluster: Cluster, reach: Reach | None, note: Json) -> Iterator[None]:
    """Say in the note whether the fault affected anything during the block."""
    if reach is None:
        yield
        return

    def look(state: State) -> None:
        if not note["affected"] and reach.is_met(state):
            note["affected"] = True
            note.pop("reason", None)

    note.update(affected=False, reason=reach.otherwise)
    cluster.recorder.catch_up(own_writes_only=True)
    with cluster.recorder.observe(look):
        yield  # a look follows each record, and the first is the note of the fault's start
        if not note["affected"]:
            with suppress(Inconclusive):
                cluster.recorder.catch_up()
                cluster.recorder.note("step", {"title": "look for what the fault affected"})


def is_subject(cluster: Cluster, obj: Json) -> bool:
    """Live, and under test: not a fault's own, nor one of those that every cluster or node has."""
    namespace = namespace_of(obj) or ""
    if namespace.startswith(cluster.unique("faults")) or is_terminating(obj) or is_finished(obj):
        return False
    return namespace.startswith(cluster.unique("")) or (namespace != "kube-system" and is_drainable(obj))


def pods_on(cluster: Cluster, node: Json, that: Callable[[Json], bool] = bool, what: str = "pod") -> Reach:
    def is_met(state: State) -> bool:
        here = (pod for pod in state.all("Pod") if node_of(pod) == name_of(node))
        return any(is_subject(cluster, pod) and that(pod) for pod in here)

    return Reach(is_met, f"the node had no {what}")


def any_work(cluster: Cluster) -> Reach:
    def is_met(state: State) -> bool:
        # Those of an earlier test outlast its pods, so only this one's namespaces count.
        own = (state.all(kind, one.name) for kind in _KINDS_OF_WORK for one in cluster.namespaces)
        return any(is_subject(cluster, obj) for obj in chain(state.all("Pod"), *own))

    return Reach(is_met, "the cluster had no pod, workload, budget, quota or limit range")
