"""Rollouts that move traffic only when a whole batch of new pods is Ready, as a blue-green one does.

A Deployment would let an old pod go for each new one that is Ready. So no pod of a batch starts until all of
it has been placed, and the batch then needs as much room as the real one.
"""

from harness.kube.objects import Json, dig, uid_of
from harness.model.controllers import workload_status
from harness.rehearse.simulation.view import View

_SURGE = "kube-harness.test/surge"


def surges_whole(workload: Json) -> bool:
    mark = dig(workload, "spec", "template", "metadata", "annotations", _SURGE)
    return bool(workload["kind"] == "Deployment" and mark == "whole")


def held_back(view: View) -> set[str]:
    """The uids of the pods that wait for the rest of their batch."""
    held: set[str] = set()
    workloads = {uid_of(each): each for each in map(view.workload, view.unstarted.values())}
    for workload in filter(surges_whole, workloads.values()):
        status = workload_status(view, workload)
        new = set(map(uid_of, status.pods)) - set(map(uid_of, status.outdated))
        if status.outdated and (status.lacking or not new.isdisjoint(view.unbound)):
            held |= new & view.unstarted.keys()
    return held
